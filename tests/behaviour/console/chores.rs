//! What the command line does, on a page.

use super::{CART, stage};
use crate::prelude::*;

#[test]
fn a_secret_is_written_and_never_shown_and_a_role_is_given_and_taken() {
    let visit = visit!();
    visit.go("/projects/default/secrets");
    visit.submit(
        "Set a secret",
        &[
            ("secret", "payments"),
            ("key", "token"),
            ("secretValue", "s3cret"),
        ],
    );
    visit.submit("Set a key", &[("key", "user"), ("secretValue", "shop")]);
    visit.shows("//tr[th='payments']", &["token", "user"]);
    visit.lacks("//*[contains(., 's3cret')]");
    assert_eq!(
        visit.lab.control.one("Secret", labels::PROJECT)["data"]["token"],
        "czNjcmV0"
    );
    visit.submit("Delete", &[]);
    becomes(
        || visit.lab.control.select("Secret", labels::PROJECT).len(),
        0,
    );

    visit.click("Access");
    visit.begin("Give a role", &[("user", "oidc:lead@example.com")]);
    visit.click("developer");
    visit.press();
    visit.shows("//tr[th='oidc:lead@example.com']", &["developer"]);
    visit.submit("Remove", &[]);
    visit.shows("//main", &["Nobody has a role"]);

    visit.go("");
    visit.submit("New project", &[("name", "shop")]);
    visit.click("Access");
    visit.submit("Delete the project", &[("confirm", "shop")]);
    visit.lab.control.await_gone("Project/shop");
}

#[test]
fn a_resource_is_made_connected_backed_up_deleted_and_purged() {
    let visit = visit!();
    visit.deploy("cart:1");
    visit.go("/projects/default/resources");
    visit.submit("New Resource", &[("name", "db"), ("className", "postgres")]);
    visit.go(&format!("{CART}/settings"));
    visit.submit(
        "Connect a Resource",
        &[("resource", "db"), ("variable", "DATABASE_URL")],
    );
    visit.click("Configuration");
    visit.shows("//tr[th='DATABASE_URL']", &["Secrets"]);
    visit.go("/projects/default/resources");
    visit.shows("//tr[th='db']", &["development", "Ready"]);
    visit.click("Backups");
    visit.submit("Back up now", &[]);
    becomes(|| visit.lab.control.names(&["Backup"]).is_empty(), false);

    visit.go(&format!("{CART}/settings"));
    visit.submit("Remove", &[]);
    visit.go("/projects/default/resources");
    visit.submit("Delete", &[("confirm", "db")]);
    visit.lab.control.await_gone("Resource/db");
    let kept = || {
        visit
            .lab
            .data
            .select("PersistentVolumeClaim", &format!("{}=db", labels::DATA_OF))
            .len()
    };
    assert_eq!(kept(), 1);
    visit.submit(
        "Delete kept data",
        &[
            ("owner", "db"),
            ("environment", "development"),
            ("confirm", "db"),
        ],
    );
    becomes(kept, 0);
}

#[test]
fn a_domain_and_a_volume_are_added_and_removed_and_a_component_is_renamed() {
    let visit = visit!();
    let host = format!("{}.example.com", visit.lab.org);
    let web = yaml("{name: cart, type: web, image: 'cart:1', expose: public}");
    visit.lab.console().data(
        "POST",
        &format!("/orgs/{}/projects/default/init", visit.lab.org),
        web,
    );
    visit.lab.control.ready("Component/cart");
    visit.go(&format!("{CART}/settings"));
    let own = || {
        visit
            .lab
            .control
            .get("WebApplicationBinding/cart")
            .to_string()
    };
    visit.submit("Add a domain", &[("host", &host)]);
    visit.shows("//*[@aria-label='Domains']", &[&host, "by ACME"]);
    assert_has(own(), &[&host]);
    visit.submit("Remove", &[]);
    visit.submit(
        "Add a volume",
        &[
            ("volume", "files"),
            ("mountPath", "/files"),
            ("size", "1Gi"),
        ],
    );
    becomes(
        || visit.lab.data.names(&["PersistentVolumeClaim"]).is_empty(),
        false,
    );
    visit.submit("Edit", &[("mountPath", "/other")]);
    visit.shows("//tr[th='files']", &["/other", "1Gi"]);
    visit.submit("Remove", &[]);
    visit.shows(
        "//main",
        &["only its generated address", "Its files go with each pod"],
    );
    visit.submit("Rename", &[("name", "basket")]);
    visit.shows("//dl", &["basket"]);
}

#[test]
fn a_variable_is_set_before_the_first_deployment_and_the_tabs_keep_the_environment() {
    let visit = visit!();
    visit.deploy("cart:1");
    visit.go(&format!("{CART}/logs?environment=staging"));
    visit.click("Configuration");
    visit.shows("//nav[@class='switch']/a[@aria-current]", &["staging"]);
    visit.submit("Set a variable", &[("key", "MODE"), ("value", "careful")]);
    visit.shows("//tr[th='MODE']", &["careful"]);
    visit.click("Overview");
    visit.submit("Promote here", &[]);
    visit.shows(&stage("staging"), &["Ready"]);
    visit.click("Compare");
    visit.shows("//ins[contains(., 'MODE')]", &["careful"]);
    assert_has(
        visit
            .lab
            .home_in("staging")
            .one("Deployment", "component-name=cart"),
        &["careful"],
    );
}
