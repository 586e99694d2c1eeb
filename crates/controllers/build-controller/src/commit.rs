//! GitCommitRequests: each is one commit, however often it is tried.

use api_types::{
    FileEdit, GitCommitDetails, GitCommitRequest, GitCommitRequestSpec, Problem, Reason, Remedy,
    given, labels,
};
use controller_runtime::{Cx, ProjectSecrets, Ready, Reconciler};
use serde_json::Value;

use crate::git::Repository;

/// How many lost races to push end one attempt.
const PUSHES: usize = 5;

pub struct Commits {
    pub secrets: ProjectSecrets,
    /// By organization, so that one whose git host hangs leaves room for the others' commits.
    pub turns: controller_runtime::Turns,
}

impl Reconciler for Commits {
    type Spec = GitCommitRequestSpec;
    const ACTS_ONCE: bool = true;

    async fn reconcile(
        &self,
        cx: &mut Cx<GitCommitRequestSpec>,
        request: &GitCommitRequest,
    ) -> Result<Ready, Problem> {
        let branch = given(&request.spec.branch).unwrap_or("main");
        if cx.status.details.phase.as_deref() != Some("Succeeded") {
            let outcome = self.commit(cx, request, branch).await;
            let (phase, message) = match &outcome {
                Ok(_) => ("Succeeded", "the commit is pushed".into()),
                Err(problem) => (
                    if problem.remedy == Remedy::Edit {
                        "Failed"
                    } else {
                        "Pending"
                    },
                    problem.message.clone(),
                ),
            };
            let observed_branch = outcome.is_ok().then(|| branch.into());
            cx.status.details = GitCommitDetails {
                phase: Some(phase.into()),
                observed_sha: outcome.clone().ok(),
                observed_branch,
                message: Some(message),
            };
            outcome?;
        }
        Ok(Ready::new(
            Reason::Committed,
            format!(
                "pushed as {}",
                cx.status
                    .details
                    .observed_sha
                    .as_deref()
                    .unwrap_or_default()
            ),
        ))
    }
}

impl Commits {
    async fn commit(
        &self,
        cx: &Cx<GitCommitRequestSpec>,
        request: &GitCommitRequest,
        branch: &str,
    ) -> Result<String, Problem> {
        let _turn = self.turns.wait(request.org()).await;
        let spec = &request.spec;
        let secret = given(&spec.auth_secret_ref)
            .map(|name| self.secrets.get(cx, request.label(labels::PROJECT), name))
            .transpose()?;
        let repository = Repository::new(
            &spec.repo_url,
            branch,
            secret.as_ref(),
            &spec.author.clone().unwrap_or_default(),
        )
        .await?;
        // The trailer finds a commit that was pushed just before a crash.
        let trailer = format!(
            "Pavane-Request: {}",
            api_types::first_uid(&request.metadata)
        );
        let mut lost = None;
        for _ in 0..PUSHES {
            let tip = repository.fetch().await?;
            if let Some(earlier) = repository.find(tip.as_deref(), &trailer).await? {
                return Ok(earlier);
            }
            for (index, edit) in spec.files.iter().enumerate() {
                let field = format!("spec.files[{index}]");
                let path = inside(&edit.path).ok_or_else(|| {
                    Problem::invalid(
                        format!("{field}.path"),
                        "it must lie inside the repository, and outside .git",
                    )
                })?;
                let old = repository.read(&field, &path).await?;
                let content = edited(edit, old.as_ref().map(|(_, content)| content.as_str()))
                    .map_err(|cause| Problem::invalid(&field, cause))?;
                repository
                    .write(
                        &path,
                        old.as_ref().map_or("100644", |(mode, _)| mode),
                        &content,
                    )
                    .await?;
            }
            let commit = repository
                .commit(
                    tip.as_deref(),
                    &format!("{}\n\n{trailer}\n", spec.message.trim()),
                )
                .await?;
            match repository.push(&commit).await {
                Ok(()) => return Ok(commit),
                Err(problem) => lost = Some(problem),
            }
        }
        Err(lost.unwrap_or_else(|| Problem::retry(Reason::GitFailed, "the push was refused")))
    }
}

/// The path as git has it, if it stays inside the work tree.
fn inside(path: &str) -> Option<String> {
    let parts: Vec<&str> = path
        .split('/')
        .filter(|part| !["", "."].contains(part))
        .collect();
    let is_safe = |part: &&str| {
        *part != ".." && !part.eq_ignore_ascii_case(".git") && !part.contains(['\\', '\0', '\n'])
    };
    (!path.starts_with('/') && !parts.is_empty() && parts.iter().all(is_safe))
        .then(|| parts.join("/"))
}

fn edited(edit: &FileEdit, old: Option<&str>) -> Result<String, String> {
    let Some(patch) = given(&edit.patch) else {
        return edit.content.clone().ok_or("give content or patch".into());
    };
    let first_line = |error: serde_saphyr::Error| {
        error
            .to_string()
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    let patch: json_patch::Patch =
        api_types::decode(&serde_saphyr::from_str(patch).map_err(first_line)?)
            .map_err(|cause| format!("patch: {cause}"))?;
    let old = given(&edit.content)
        .or(old)
        .ok_or("the file to patch does not exist")?;
    let mut document: Value = serde_saphyr::from_str(old).map_err(first_line)?;
    json_patch::patch(&mut document, &patch).map_err(|error| format!("patch: {error}"))?;
    match serde_json::from_str::<Value>(old.trim_start_matches('\u{feff}')) {
        Ok(_) => Ok(format!("{document:#}\n")),
        Err(_) => serde_saphyr::to_string(&document).map_err(|error| error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_inside_and_out_of_git() {
        assert_eq!(inside("./a//b.yaml").as_deref(), Some("a/b.yaml"));
        assert!(
            [
                "../x",
                "/etc/x",
                "a/../../x",
                ".GIT/config",
                "a/.git/x",
                "."
            ]
            .iter()
            .all(|path| inside(path).is_none())
        );
    }

    #[test]
    fn a_patch_keeps_the_files_language() {
        let edit = FileEdit {
            path: "f".into(),
            content: None,
            patch: Some(r#"[{"op": "replace", "path": "/a", "value": 2}]"#.into()),
        };
        assert_eq!(edited(&edit, Some("a: 1\r\n")).unwrap(), "a: 2\n");
        assert_eq!(
            edited(&edit, Some(r#"{"a": 1}"#)).unwrap(),
            "{\n  \"a\": 2\n}\n"
        );
        assert!(edited(&edit, Some("b: 1")).is_err() && edited(&edit, None).is_err());
    }
}
