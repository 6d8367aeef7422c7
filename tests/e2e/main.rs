//! kubemoor against the real programs. AWS is still a stand-in. Run it with `tests/e2e/run`.

#[path = "../support/mod.rs"]
mod support;

mod access_entries;
mod aws_cli;
mod causes;
mod clients;
mod clusters;
mod converge;
mod crashes;
mod cures;
mod discovery;
mod doctor;
mod edited_files;
mod eks_lifecycle;
mod entries;
mod file_systems;
mod generated;
mod guard;
mod guard_bypasses;
mod healthy_plans;
mod inner_shells;
mod installed;
mod lifecycle;
mod misread;
mod other_writers;
mod picture;
mod project;
mod prompts;
mod protection;
mod readme;
mod releases;
mod rescue;
mod shell_clusters;
mod shells;
mod stack;
mod wording;
mod wrappers;
