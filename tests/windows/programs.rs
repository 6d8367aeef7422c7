//! Starting other programs, most of which are batch files here.

use crate::{
    contexts, kubeconfig,
    support::{aws::*, *},
};

#[test]
fn import_starts_a_cmd_file_by_its_bare_name() {
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", kubeconfig("old"));
    sandbox.write("made by az", kubeconfig("aks"));
    // The Azure CLI installs a script for Git Bash beside its batch file.
    sandbox.write("../bin/az", "#!/bin/sh\n");
    sandbox.script("az", "copy %1 \"%KUBECONFIG%\"");
    sandbox.kubemoor("config import -- az 'made by az'").ok();
    assert_eq!(contexts(&sandbox.config()), ["old", "aks"]);
    assert_eq!(sandbox.list("../tmp"), [""; 0]);
}

#[test]
fn a_program_in_the_working_directory_is_not_started_by_its_bare_name() {
    let sandbox = Sandbox::new();
    sandbox.write("planted.cmd", "@exit /b 7\r\n");
    let run = || sandbox.kubemoor("run --cluster-name prod --");
    run().arg("planted").fails(127, "cannot start");
    run().arg(r".\planted").run().exits(7);
}

#[test]
fn a_credential_process_may_be_a_cmd_file_in_a_path_with_spaces() {
    let sandbox = Sandbox::without_keys();
    let key = key_of("bob");
    let keys = json!({"Version": 1, "AccessKeyId": key, "SecretAccessKey": secret_of(&key)});
    sandbox.write("the keys", keys.to_string());
    sandbox.script("helper", "type %1");
    let full_path = sandbox.home.with_file_name(r"bin\helper.cmd");
    for program in ["helper".to_owned(), format!("\"{}\"", full_path.display())] {
        let profile = format!("[default]\ncredential_process = {program} \"the keys\"\n");
        sandbox.write(".aws/config", profile);
        assert_eq!(sandbox.identity(""), user("bob"));
    }
}

#[test]
fn run_lends_a_kubeconfig_and_gives_the_commands_status() {
    let sandbox = Sandbox::new();
    sandbox.script("tool", "copy \"%KUBE_CONFIG_PATH%\" lent\nexit /b %1");
    // 256 must not wrap round to a success.
    for (status, code) in [(0, 0), (7, 7), (256, 1)] {
        let run = sandbox.kubemoor(&format!("run --cluster-name prod -- tool {status}"));
        run.run().exits(code);
    }
    assert_eq!(
        files::parse(&sandbox.read("lent"))["current-context"],
        "prod"
    );
    assert_eq!(sandbox.list("../tmp"), [""; 0]);
}

#[test]
fn shell_starts_comspec_on_a_context_of_its_own() {
    let mut sandbox = Sandbox::new();
    sandbox.write(".kube/config", kubeconfig("old"));
    let add = "config add --cluster-name prod --alias prod --keep-context";
    sandbox.kubemoor(add).ok();
    let before = sandbox.read(".kube/config");
    let session = "kubemoor config namespace web\n\
        kubemoor config current >seen\n\
        kubemoor config namespace >>seen\n\
        exit 7";
    sandbox.script("session", session);
    // The real interpreter, told by its stdin to run that file, whose `exit` ends it.
    let interpreter = format!(r"{}\system32\cmd.exe", sandbox.variables["SystemRoot"]);
    sandbox.set("COMSPEC", interpreter);
    let shell = sandbox.kubemoor("shell prod");
    shell.stdin("session\r\n").run().exits(7);
    assert_eq!(sandbox.read("seen"), "prod\nweb\n");
    assert_eq!(sandbox.read(".kube/config"), before);
    assert_eq!(sandbox.list("../tmp"), [""; 0]);
}
