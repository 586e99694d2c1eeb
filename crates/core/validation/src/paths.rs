//! Which files of a repository are a component's.

use api_types::Problem;
use globset::GlobBuilder;

/// Whether one of `files` is, or is in, what one of `paths` matches. With no paths, or files that are not known, it is.
pub fn touch(paths: &[String], files: Option<&[String]>) -> Result<bool, Problem> {
    let mut touches = paths.is_empty() || files.is_none();
    for (index, path) in paths.iter().enumerate() {
        let plain = path.trim_start_matches("./").trim_matches('/');
        let pattern = GlobBuilder::new(if ["", "."].contains(&plain) {
            "**"
        } else {
            plain
        })
        .literal_separator(true)
        .build();
        let pattern = pattern
            .map_err(|cause| Problem::invalid(format!("spec.build.trigger.paths[{index}]"), cause))?
            .compile_matcher();
        touches |= files.into_iter().flatten().any(|file| {
            std::path::Path::new(file)
                .ancestors()
                .any(|part| pattern.is_match(part))
        });
    }
    Ok(touches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_a_folder_a_file_or_a_pattern() {
        let touches = |path: &str| touch(&[path.into()], Some(&["api/v1/main.go".into()]));
        for path in ["api", "./api/", ".", "api/**/*.go", "*/v1"] {
            assert_eq!(touches(path), Ok(true), "{path}");
        }
        for path in ["ap", "v1", "*.go", "api/*.go"] {
            assert_eq!(touches(path), Ok(false), "{path}");
        }
        assert!(touches("[").is_err());
        assert_eq!(touch(&["web".into()], None), Ok(true));
    }
}
