use std::process::{Command, Stdio};

use crate::prelude::*;

/// Each `$ ` line of the tutorial is run, and must print the lines below it. `…` stands for any text.
#[test]
fn the_tutorial_does_what_it_says() {
    if !can_run() {
        return;
    }
    let folder = sandbox::Folder::open(None).unwrap();
    let up = Up::start(&["--dir", folder.path.join("state").to_str().unwrap()]);
    let kubectl = sandbox::programs::find("kubectl").unwrap();
    let path =
        format!("{}:{}:{}", binaries().display(), kubectl.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let tutorial = std::fs::read_to_string(repository("docs/tutorial.md")).unwrap();
    let tutorial = tutorial.replace(":8443", &format!(":{}", up.gateway.port));
    let steps: Vec<&str> = tutorial
        .split("```console")
        .skip(1)
        .flat_map(|block| block.split("```").next().unwrap().split("\n$ ").skip(1))
        .collect();
    assert!(steps.len() > 10);
    for step in steps {
        let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1; {command}")]).current_dir(&folder.path).stdin(Stdio::null());
        shell.env("PATH", &path).env("HOME", &folder.path).env("KUBECONFIG", up.kubeconfigs()).env("no_proxy", "*");
        shell.env("CURL_CA_BUNDLE", "state/ca.crt").env("EMAIL", "test@localhost").env("GIT_AUTHOR_NAME", "test");
        let ran = Ran::of(shell.env("GIT_COMMITTER_NAME", "test"));
        assert_eq!(ran.code, Some(command.ends_with("# exits 1").into()), "{command}\n{}", ran.out);
        assert_has(&ran.out, &Vec::from_iter(expected.lines().flat_map(|line| line.split('…')).map(str::trim_end)));
    }
}
