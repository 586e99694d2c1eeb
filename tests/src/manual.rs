//! Runs the commands of a page of the manual.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use crate::{Ran, assert_has, binaries, repository, up::Up};

/// A table's columns are as wide as other tests' rows make them.
fn unpadded(text: &str) -> String {
    Vec::from_iter(text.split(' ').filter(|word| !word.is_empty())).join(" ")
}

/// Follows a whole page.
pub fn follow_page(page: &str, up: &Up, folder: &Path) {
    follow(
        &std::fs::read_to_string(repository(page)).unwrap(),
        up,
        folder,
    );
}

/// Each `$ ` line is run, and must print the lines below it. `…` stands for any text. YAML that starts with a comment
/// is saved under the name in that.
pub fn follow(text: &str, up: &Up, folder: &Path) {
    let kubectl = sandbox::programs::find("kubectl").unwrap();
    let path = format!(
        "{}:{}:{}",
        binaries().display(),
        kubectl.parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let page = text.replace(":8443", &format!(":{}", up.gateway.port));
    let mut steps = 0;
    for block in page.split("```").skip(1).step_by(2) {
        if let Some((name, content)) = block
            .strip_prefix("yaml\n# ")
            .and_then(|rest| rest.split_once('\n'))
        {
            std::fs::write(folder.join(name), content).unwrap();
        }
        for step in block
            .strip_prefix("console")
            .unwrap_or_default()
            .split("\n$ ")
            .skip(1)
        {
            let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
            let mut shell = Command::new("timeout");
            shell
                .args(["10m", "sh", "-c", &format!("exec 2>&1; {command}")])
                .current_dir(folder)
                .stdin(Stdio::null());
            shell
                .env("PATH", &path)
                .env("HOME", folder)
                .env("KUBECONFIG", up.kubeconfigs())
                .env("no_proxy", "*");
            shell
                .env("CURL_CA_BUNDLE", &up.gateway.authority)
                .env("EMAIL", "test@localhost")
                .env("GIT_AUTHOR_NAME", "test");
            let ran = Ran::of(shell.env("GIT_COMMITTER_NAME", "test"));
            let code = command
                .rsplit_once("# exits ")
                .map_or(0, |(_, code)| code.parse().unwrap());
            assert_eq!(ran.code, Some(code), "{command}\n{}", ran.out);
            let [out, expected] = [&ran.out, expected].map(unpadded);
            assert_has(
                out,
                &Vec::from_iter(
                    expected
                        .lines()
                        .flat_map(|line| line.split('…'))
                        .map(str::trim_end),
                ),
            );
            steps += 1;
        }
    }
    assert!(steps > 0, "no command in {text}");
}
