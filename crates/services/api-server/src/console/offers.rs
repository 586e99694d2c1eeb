//! Which buttons a visitor gets: only those of what they may do.

use api_types::Kind;
use maud::{Markup, html};
use operations::{
    ControlPlane,
    rights::{self, Question},
};

use super::Visit;

/// Asks on behalf of one visitor. The server decides again when a form is sent.
#[derive(Clone, Copy)]
pub struct Offers<'a> {
    pub visit: &'a Visit,
    pub plane: &'a ControlPlane,
}

impl Offers<'_> {
    async fn allows(self, verb: &str, kind: Kind, question: Question) -> bool {
        let question = Question {
            verb: verb.into(),
            kind: Some(kind),
            ..question
        };
        matches!(rights::obstacle(self.plane, &question).await, Ok(None))
    }

    /// Whether they may change a project's components, and with an `environment` what runs there.
    pub async fn develop(self, project: &str, environment: Option<&str>) -> bool {
        let question = Question {
            project: Some(project.into()),
            environment: environment.map(String::from),
            ..Default::default()
        };
        self.allows("patch", Kind::ServiceBinding, question).await
    }

    /// Whether they may roll back, abort, scale and restart anywhere in a project.
    pub fn recover(self, project: &str) -> bool {
        validation::isolation::may_recover(&self.plane.read, &self.visit.principal.user, project)
    }

    /// Whether they may do this to a Project itself.
    pub async fn on_project(self, verb: &str, name: Option<&str>) -> bool {
        self.allows(
            verb,
            Kind::Project,
            Question {
                name: name.map(String::from),
                ..Default::default()
            },
        )
        .await
    }

    /// Whether they have the verb `approve` or `override` on an environment.
    pub async fn on_environment(self, verb: &str, name: &str) -> bool {
        let namespace = self.plane.read.namespace();
        rights::may(
            &self.plane.client,
            namespace,
            verb,
            Some(Kind::Environment),
            Some(name),
        )
        .await
        .unwrap_or(false)
    }
}

/// A link to a form, if it is offered.
pub fn button(is_offered: bool, class: &str, url: String, words: &str) -> Markup {
    html! { @if is_offered { a.button.(class) href=(url) { (words) } } }
}
