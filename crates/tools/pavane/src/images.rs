//! Pavane's own images, from this program and `pavane-services` beside it.

use anyhow::Result;
use sandbox::image::Image;

use crate::dev::Services;

/// The image of the build templates' steps.
pub const BUILD_STEPS: &str = "build-steps";

/// The name of each.
pub fn names() -> impl Iterator<Item = &'static str> {
    pavane_services::images().chain([BUILD_STEPS])
}

/// Each with its name.
pub fn all() -> Result<Vec<(&'static str, Image)>> {
    let common =
        Image::service(&Services::binaries("making the images")?.join(pavane_services::PROGRAM))?;
    let image = |name| {
        let image = match name {
            BUILD_STEPS => return Image::build_steps(&std::env::current_exe()?),
            // Only it makes commits.
            "build-controller" => common.clone().with_git()?,
            "backup-controller" => common.clone().with_backup_tools(None)?,
            _ => common.clone(),
        };
        Ok(image.with_variable(pavane_services::VARIABLE, name))
    };
    names().map(|name| Ok((name, image(name)?))).collect()
}
