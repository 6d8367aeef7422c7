# frozen_string_literal: true

# The Homebrew formula for kubemoor's prebuilt binaries.
class Kubemoor < Formula
  desc "EKS exec plugin, safe kubeconfig writer and guard for Terraform"
  homepage "@REPOSITORY@"
  version "@VERSION@"
  license "Apache-2.0"

  on_macos do
    on_arm do
      url "@REPOSITORY@/releases/download/v@VERSION@/kubemoor-@VERSION@-aarch64-apple-darwin.tar.gz"
      sha256 "@SHA256 aarch64-apple-darwin@"
    end
    on_intel do
      url "@REPOSITORY@/releases/download/v@VERSION@/kubemoor-@VERSION@-x86_64-apple-darwin.tar.gz"
      sha256 "@SHA256 x86_64-apple-darwin@"
    end
  end

  on_linux do
    on_arm do
      url "@REPOSITORY@/releases/download/v@VERSION@/kubemoor-@VERSION@-aarch64-unknown-linux-gnu.tar.gz"
      sha256 "@SHA256 aarch64-unknown-linux-gnu@"
    end
    on_intel do
      url "@REPOSITORY@/releases/download/v@VERSION@/kubemoor-@VERSION@-x86_64-unknown-linux-gnu.tar.gz"
      sha256 "@SHA256 x86_64-unknown-linux-gnu@"
    end
  end

  def install
    bin.install "bin/kubemoor"
    man1.install Dir["share/man/man1/*"]
    doc.install Dir["share/doc/kubemoor/*"]
    bash_completion.install "share/bash-completion/completions/kubemoor"
    zsh_completion.install "share/zsh/site-functions/_kubemoor"
    fish_completion.install "share/fish/vendor_completions.d/kubemoor.fish"
  end

  test do
    ENV["AWS_ACCESS_KEY_ID"] = "AKIAEXAMPLE"
    ENV["AWS_SECRET_ACCESS_KEY"] = "example"
    assert_match "k8s-aws-v1.", shell_output("#{bin}/kubemoor token --cluster-name prod --region us-east-1")
  end
end
