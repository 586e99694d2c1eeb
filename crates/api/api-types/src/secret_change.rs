//! A Secret that only asks for a change of one of the project's Secrets.
//!
//! The API server answers a patch or a deletion with the object, so whoever may do either can read it. Somebody who may
//! not read a Secret creates such a request instead, with the same labels, and `project-controller` carries it out.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::{Problem, labels};

/// What a request asks to have done to a project's Secret.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SecretChange {
    /// Sets the request's keys to its values.
    Set,
    /// Deletes the request's keys.
    DeleteKeys,
    /// Deletes the whole Secret.
    Delete,
}

impl SecretChange {
    /// The value of the annotation `pavane.dev/secret-change`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Set => "set",
            Self::DeleteKeys => "delete-keys",
            Self::Delete => "delete",
        }
    }

    /// What a Secret asks for, or `None` if it is no request.
    pub fn of(secret: &ObjectMeta) -> Result<Option<Self>, Problem> {
        let Some(word) = labels::get(&secret.annotations, labels::SECRET_CHANGE) else {
            return Ok(None);
        };
        let known = [Self::Set, Self::DeleteKeys, Self::Delete]
            .into_iter()
            .find(|change| change.word() == word);
        let field = format!("metadata.annotations.{}", labels::SECRET_CHANGE);
        known
            .map(Some)
            .ok_or_else(|| Problem::invalid(field, "give set, delete-keys or delete"))
    }
}
