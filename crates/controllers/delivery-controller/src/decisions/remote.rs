//! Where a repository's host answers over HTTP.

use api_types::{Problem, Provider};
use url::Url;

#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    /// It has no path. For an address that is not HTTP, it is the same host over HTTPS.
    pub origin: Url,
    /// The parts of the repository's path, without `.git`.
    pub path: Vec<String>,
}

impl Remote {
    /// Reads a repository's address, also in the form `git@host:path`.
    pub fn parse(address: &str) -> Result<Self, Problem> {
        let unfit = || {
            Problem::invalid(
                "spec.build.repository.url",
                "it names no host and repository",
            )
        };
        let whole = if address.contains("://") {
            address.into()
        } else {
            format!("ssh://{}", address.replacen(':', "/", 1))
        };
        let url = Url::parse(&whole).map_err(|_| unfit())?;
        let origin = match url.scheme() {
            "http" | "https" => url.origin().ascii_serialization(),
            _ => format!("https://{}", url.host_str().ok_or_else(unfit)?),
        };
        let path = url.path().trim_matches('/');
        let path = Vec::from_iter(
            path.strip_suffix(".git")
                .unwrap_or(path)
                .split('/')
                .map(String::from),
        );
        Ok(Self {
            origin: Url::parse(&origin).map_err(|_| unfit())?,
            path,
        })
    }

    /// The same for every address of one repository.
    pub fn identity(&self) -> String {
        format!(
            "{}/{}",
            self.origin.host_str().unwrap_or_default(),
            self.path.join("/")
        )
        .to_lowercase()
    }

    /// Whether a webhook means it by this name, which lacks the host and any folder that the host is served under.
    pub fn is_called(&self, name: &str) -> bool {
        self.identity()
            .ends_with(&format!("/{}", name.to_lowercase()))
    }

    /// The provider of a public host that needs no setting.
    pub fn well_known_provider(&self) -> Option<Provider> {
        match self.origin.host_str()? {
            "github.com" => Some(Provider::GitHub),
            "gitlab.com" => Some(Provider::GitLab),
            _ => None,
        }
    }
}
