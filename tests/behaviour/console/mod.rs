//! The console, with simulated pods. All but `text` use a browser.

/// A new organization and its administrator's browser, or the end of a test that has none.
macro_rules! visit {
    () => {
        match tests::browser::can_browse() {
            true => crate::console::Visit::start(),
            false => return,
        }
    };
}

mod chores;
mod decisions;
mod forms;
mod text;
mod timeline;
mod truth;

use tests::browser::Browser;

use crate::prelude::*;

const CART: &str = "/projects/default/components/cart";
const ALERT: &str = "//*[@role='alert']";
const FORM: &str = "//form[contains(@class, 'narrow')]";

fn stage(environment: &str) -> String {
    format!("//li[@data-environment='{environment}']")
}

struct Visit {
    lab: Lab,
    browser: Browser,
}

impl std::ops::Deref for Visit {
    type Target = Browser;

    fn deref(&self) -> &Browser {
        &self.browser
    }
}

impl Visit {
    fn start() -> Self {
        let visit = Self {
            lab: Lab::shared(),
            browser: Browser::start(),
        };
        visit.sign_in(&visit.lab.console());
        visit
    }

    /// Opens a page of the organization.
    fn go(&self, path: &str) {
        self.open(&format!(
            "{}/orgs/{}{path}",
            self.lab.console().url,
            self.lab.org
        ));
    }

    /// Waits until `cart` runs this image in development.
    fn deploy(&self, image: &str) {
        self.lab.apply(service("cart", image));
        self.runs(image);
    }

    #[track_caller]
    fn runs(&self, image: &str) {
        self.lab.control.until("ServiceBinding/cart", |found| {
            found["status"]["image"] == image
        });
        self.lab.control.ready("ServiceBinding/cart");
    }

    /// Follows the first link with these words, and fills in its form.
    #[track_caller]
    fn begin(&self, link: &str, fields: &[(&str, &str)]) {
        self.click(link);
        self.shows(&format!("count({FORM})"), &["1"]);
        for (name, value) in fields {
            self.fill(name, value);
        }
    }

    /// Presses the form's button, and waits for the answer.
    #[track_caller]
    fn press(&self) {
        self.run("document.body.dataset.old = true").unwrap();
        self.click_on(&format!("{FORM}//button"));
        self.lacks("//body[@data-old]");
    }

    /// Sends a form, and agrees to the difference if it shows one.
    #[track_caller]
    fn submit(&self, link: &str, fields: &[(&str, &str)]) {
        self.begin(link, fields);
        self.press();
        if self
            .run("return document.getElementsByName('shown').length")
            .unwrap()
            == 1
        {
            self.press();
        }
        self.lacks(FORM);
    }

    /// Has staging ask for approval, and somebody else ask for `cart` to go there.
    fn ask(&self, name: &str) {
        self.lab.apply([
            pipeline_with("requiresApproval: true", ""),
            role_for("asker", "pavane-admin"),
        ]);
        self.lab.control.ready("DeploymentPipeline/default");
        eventually(|| self.lab.user("asker").try_apply(&promotion(name, "{}")));
        self.lab
            .control
            .reports(&format!("Promotion/{name}"), "ApprovalRequired", &[]);
    }
}
