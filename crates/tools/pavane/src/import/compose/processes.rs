//! Services that share an image and differ in command, as the processes of one component.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::import::{draft::Draft, source::Source};

/// The service whose process `name` may become: of those with its image, the first that has a port, or else the first.
pub fn main_of<'a>(services: &'a BTreeMap<String, Value>, name: &str) -> Option<&'a str> {
    let own = &services[name];
    if own["image"].is_null() && own["build"].is_null() {
        return None;
    }
    let alike = services.iter().filter(|(other, service)| {
        service["image"] == own["image"]
            && service["build"] == own["build"]
            && super::waiting_for(services, other).is_empty()
    });
    let (main, _) = alike
        .min_by_key(|(_, service)| (service["ports"].is_null(), service["expose"].is_null()))?;
    (main != name).then_some(main)
}

/// Whether two services have the same variables, and so can keep their passwords in one Secret.
pub fn have_same_variables(one: &Value, other: &Value) -> bool {
    one["environment"] == other["environment"] && one["env_file"] == other["env_file"]
}

/// Moves each draft that can be a process into its main one. `sources` are where the services stand in the file.
pub fn gather(
    services: &BTreeMap<String, Value>,
    sources: &BTreeMap<String, Source>,
    drafts: &mut BTreeMap<String, Draft>,
) {
    for (name, source) in sources {
        let Some(main) = main_of(services, name) else {
            continue;
        };
        // Another service may call it by name, on a port that the file does not mention.
        let is_called = services.iter().any(|(other, service)| {
            let text = service.to_string();
            let mut words =
                text.split(|sign: char| !sign.is_alphanumeric() && !"-_".contains(sign));
            other != name && words.any(|word| word == name)
        });
        let Some(draft) = drafts.remove(name) else {
            continue;
        };
        match drafts.get_mut(main) {
            Some(owner) if !is_called && owner.can_take_in(&draft) => {
                owner.add_process(&draft);
                source.note(format!("it has the image of {main} and no port, so it becomes a process of that, with its variables too"));
            }
            _ => _ = drafts.insert(name.clone(), draft),
        }
    }
}
