//! One Compose service as a component: its ports, mounts, health check and limits.

use anyhow::Result;
use api_types::duration;
use render::expansion::escape;
use serde_json::{Value, json};

use crate::import::{
    draft::{Draft, SECRET_IN_A_PROBE, plain_name},
    secrets::holds_a_secret,
    source::{Source, scalar},
};

use super::{Reader, Stated};

const VOLUME_SIZE: &str = "1Gi";
const LARGEST_FILE: u64 = 64 << 10;
const WIDEST_RANGE: usize = 20;

/// A health check's command with `localhost` where it calls its own service, whose name leads only to pods that are ready.
fn calling_localhost(command: &[String], name: &str) -> Vec<String> {
    let name = regex::escape(name);
    let as_a_host = format!(
        r"(?<before>-h[\s\x00]*|--host(name)?[=\s\x00]|://|@){name}(?<after>$|[\s\x00:/;'\x22])"
    );
    let with_a_port = format!(r"(?<before>[\s\x00=]){name}(?<after>:\d)");
    let mut line = command.join("\0");
    for pattern in [as_a_host, with_a_port]
        .iter()
        .filter_map(|pattern| regex::Regex::new(pattern).ok())
    {
        line = pattern
            .replace_all(&line, "${before}localhost${after}")
            .into();
    }
    line.split('\0').map(String::from).collect()
}

/// A size such as `512m` or `1.5GB` as a quantity.
fn bytes(source: Source) -> Option<String> {
    let stated = scalar(source.peek())?.to_lowercase();
    let stated = stated.trim_end_matches('b').trim_end_matches('i');
    let (number, unit) = stated.split_at(
        stated
            .find(|sign: char| sign.is_alphabetic())
            .unwrap_or(stated.len()),
    );
    let unit = [("", ""), ("k", "Ki"), ("m", "Mi"), ("g", "Gi")]
        .into_iter()
        .find(|(short, _)| *short == unit)?
        .1;
    number
        .trim()
        .parse::<f64>()
        .ok()
        .and_then(|number| source.text().map(|_| format!("{number}{unit}")))
}

fn ports_in(range: &str) -> Option<Vec<u16>> {
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    Some(Vec::from_iter(first.parse().ok()?..=last.parse().ok()?))
        .filter(|ports| (1..=WIDEST_RANGE).contains(&ports.len()) && ports[0] > 0)
}

fn port(draft: &mut Draft, mut source: Source, is_published: bool) {
    let (address, range, protocol) = match scalar(source.peek()) {
        Some(short) => {
            let (ports, protocol) = short.split_once('/').unwrap_or((&short, ""));
            let (address, range) = ports.rsplit_once(':').unwrap_or(("", ports));
            (address.to_owned(), range.to_owned(), protocol.to_owned())
        }
        None => {
            source.skip(&["published", "mode", "name"]);
            let [address, range, protocol] = ["host_ip", "target", "protocol"]
                .map(|key| source.take(key).text().unwrap_or_default());
            (address, range, protocol)
        }
    };
    let Some(ports) = ports_in(&range) else {
        return source.note(format!(
            "not carried over; it is no port, nor a range of up to {WIDEST_RANGE}"
        ));
    };
    let is_local = ["127.", "[::1]", "::1", "localhost"]
        .iter()
        .any(|local| address.starts_with(local));
    for port in ports {
        if is_published && !is_local && protocol != "udp" {
            draft.publish(&source, port);
        } else {
            draft.add_port(port, protocol == "udp");
            if is_published {
                source.note(format!("port {port} stays inside the project"));
            }
        }
    }
    source.text();
}

impl Reader<'_> {
    fn mount(&mut self, draft: &mut Draft, mut source: Source) {
        let (from, to, is_read_only) = match scalar(source.peek()) {
            Some(short) => match Vec::from_iter(short.split(':'))[..] {
                [from, to] => (from.into(), to.into(), false),
                [from, to, mode] => (
                    from.into(),
                    to.into(),
                    mode.split(',').any(|option| option == "ro"),
                ),
                _ => (String::new(), short.clone(), false),
            },
            None => {
                source.skip(&["type"]);
                let [from, to, read_only] = ["source", "target", "read_only"]
                    .map(|key| source.take(key).text().unwrap_or_default());
                (from, to, read_only == "true")
            }
        };
        if from.is_empty() || !to.starts_with('/') {
            source
                .note("not carried over; the container's own files are used there, and go with it");
        } else if from.starts_with(['.', '/', '~']) {
            match self.small_file(&from) {
                Some(content) if !holds_a_secret(&content) => {
                    draft.add("fileMounts", json!({ "mountPath": to, "value": content }));
                    source.note(format!("{from} is copied into the manifest, and is read-only there"));
                }
                Some(_) => source.note(format!(
                    "not carried over; {from} may hold a password, so put it into a Secret and mount that"
                )),
                None => source.note(format!(
                    "not carried over; {from} is on this machine, so put it into the image or use a volume"
                )),
            }
        } else {
            let mut name = plain_name(&from);
            if !self.volumes.insert(from.clone()) {
                name = api_types::names::dns_label(&[&from, &to]);
                source.note(format!(
                    "volumes are not shared, so this is another than the other {from}"
                ));
            }
            draft.add(
                "volumes",
                json!({ "name": name, "mountPath": to, "size": VOLUME_SIZE }),
            );
            source.note(format!(
                "it starts empty, with {VOLUME_SIZE}{}",
                if is_read_only {
                    ", and can be written to"
                } else {
                    ""
                }
            ));
        }
        source.text();
    }

    /// The text of a file in the Compose file's own folder, or below it.
    fn small_file(&self, path: &str) -> Option<String> {
        let path = self.folder.join(path).canonicalize().ok().filter(|path| {
            self.folder
                .canonicalize()
                .is_ok_and(|own| path.starts_with(own))
        })?;
        path.metadata()
            .ok()
            .filter(|found| found.is_file() && found.len() <= LARGEST_FILE)?;
        std::fs::read_to_string(path).ok()
    }

    fn health_check(&self, name: &str, mut check: Source) -> Option<Value> {
        let test = check.take("test");
        let words = Vec::from_iter(api_types::items(test.peek()).iter().filter_map(scalar));
        let in_a_shell = |line: String| vec!["sh".into(), "-c".into(), line];
        let command = match (scalar(test.peek()), words.split_first()) {
            (Some(line), _) => in_a_shell(line),
            (_, Some((form, words))) if form == "CMD-SHELL" => in_a_shell(words.join(" ")),
            (_, Some((form, words))) if form == "CMD" => words.into(),
            _ => return None,
        };
        if self.is_secret(&test) || holds_a_secret(&command.join(" ")) {
            test.refuse(SECRET_IN_A_PROBE);
            check.value();
            return None;
        }
        let (stated, command) = (command.clone(), calling_localhost(&command, name));
        if command != stated {
            test.note(format!(
                "it calls localhost, since the name {name} leads only to pods that are ready"
            ));
        }
        test.value();
        let mut seconds = |key: &str| {
            let length = duration::parse(&scalar(&check.peek()[key])?).ok()?;
            check.take(key).text().map(|_| length.as_secs().max(1))
        };
        let period = seconds("interval");
        // Compose's own default, where Kubernetes has one second.
        let timeout = seconds("timeout").unwrap_or(30);
        let retries = check
            .take("retries")
            .text()
            .and_then(|count| count.parse::<u32>().ok());
        // A pod that is not ready yet is not restarted, so it needs no time of grace.
        check.skip(&["start_period", "start_interval"]);
        let command = Vec::from_iter(command.iter().map(|word| escape(word)));
        Some(
            json!({ "exec": { "command": command }, "periodSeconds": period, "timeoutSeconds": timeout, "failureThreshold": retries }),
        )
    }

    pub(super) fn service<'a>(
        &mut self,
        mut draft: Draft<'a>,
        name: &str,
        mut service: Source,
    ) -> Result<Draft<'a>> {
        let image = service
            .take("image")
            .text()
            .filter(|image| !image.is_empty());
        if image.is_none() {
            service.note(format!(
                "it names no image, so {} stands in for one",
                draft.name
            ));
        }
        service
            .take("build")
            .refuse("push the image, or give the Component a spec.build with its repository");
        let command = self.words(&mut draft, service.take("entrypoint"))?;
        let args = self.words(&mut draft, service.take("command"))?;
        let mut stated = self.environment(&mut service)?;
        self.connect(&mut draft, &service, &mut stated);
        let variable = |found: &Stated| {
            draft.variable(
                &found.source,
                &found.key,
                &escape(&found.value),
                found.is_secret,
            )
        };
        let variables = stated
            .iter()
            .map(variable)
            .chain(draft.arguments.clone())
            .collect();
        draft.containers.insert(
            "main".into(),
            json!({ "image": image.unwrap_or(draft.name.clone()), "command": command, "args": args }),
        );
        draft.add_variables("main", variables);

        draft.add_alias(&service, name);
        let other_name = service.take("container_name");
        if let Some(alias) = scalar(other_name.peek()) {
            draft.add_alias(&other_name, &alias);
        }
        other_name.text();
        add_ports(&mut draft, &mut service);
        for entry in service.take("volumes").items() {
            self.mount(&mut draft, entry);
        }
        let probe = self.health_check(name, service.take("healthcheck"));
        if probe.is_some()
            && stated
                .iter()
                .any(|variable| variable.value.contains(&format!("{name}:")))
        {
            service.note(format!(
                "the name {name} leads only to pods that are ready; if it calls itself to start, give it localhost"
            ));
        }

        size(&mut draft, &mut service, probe);
        refuse_the_rest(&mut service);
        Ok(draft)
    }
}

fn add_ports(draft: &mut Draft, service: &mut Source) {
    for entry in service.take("ports").items() {
        port(draft, entry, true);
    }
    for entry in service.take("expose").items() {
        port(draft, entry, false);
    }
}

/// Takes over the replicas, the amounts and the readiness `probe`.
fn size(draft: &mut Draft, service: &mut Source, probe: Option<serde_json::Value>) {
    let mut deploy = service.take("deploy");
    let replicas = deploy
        .take("replicas")
        .text()
        .or(service.take("scale").text())
        .and_then(|count| count.parse::<u16>().ok());
    let is_one_too_many = replicas > Some(1) && draft.application["volumes"].is_array();
    if is_one_too_many {
        service.note("it has a volume, so it runs as one replica");
    }
    let mut resources = deploy.take("resources");
    let mut amounts = |side: &str, cpu: Option<String>, memory: Option<String>| {
        let mut stated = resources.take(side);
        let cpu = stated.take("cpus").text().or(cpu);
        let memory = bytes(stated.take("memory")).or(memory);
        (cpu.is_some() || memory.is_some()).then(|| json!({ "cpu": cpu, "memory": memory }))
    };
    let settings = json!({
        "replicas": if is_one_too_many { None } else { replicas },
        "resourceLimits": amounts("limits", service.take("cpus").text(), bytes(service.take("mem_limit"))),
        "resourceRequests": amounts("reservations", None, bytes(service.take("mem_reservation"))),
        "probes": probe.map(|probe| json!({ "readinessProbe": probe })),
    });
    render::overlay(&mut draft.application, render::tidy(settings));
}

/// Says what stands in for the fields that have no counterpart.
fn refuse_the_rest(service: &mut Source) {
    service.skip_if("restart", &["always".into(), "unless-stopped".into()]);
    service
        .take("restart")
        .refuse("a component is always restarted; a ScheduledTask or a hook runs to its end");
    service
        .take("depends_on")
        .refuse("components start together, and one that ends is started again");
    service
        .take("networks")
        .refuse("a project's components share one network");
    service
        .take("secrets")
        .refuse("use pavane secret set, and application.fileMounts");
}
