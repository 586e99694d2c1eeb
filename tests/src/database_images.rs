//! Images of conda-forge's PostgreSQL and Valkey, in place of those that the classes name.

use std::path::Path;

use sandbox::{
    image::{Entry, Image, Layer},
    programs::find,
};

/// A shell, these programs of one package, and the user whom the classes run as.
fn with_programs(first: &str, names: &[&str], add: impl FnOnce(&mut Layer, &Path)) -> Image {
    let first = find(first).unwrap().canonicalize().unwrap();
    let mut layer = Layer::default();
    for name in names {
        layer
            .add_program(
                &format!("/usr/local/bin/{name}"),
                &first.with_file_name(name),
            )
            .unwrap();
    }
    layer.add(
        "/etc/passwd",
        Entry::Text("root:x:0:0::/tmp:/bin/sh\nserver:x:999:999::/tmp:/bin/sh\n".into()),
    );
    add(&mut layer, first.ancestors().nth(2).unwrap());
    let mut image = Image::busybox().unwrap();
    image.layers.push(layer);
    image
}

pub fn postgres() -> Image {
    postgres_of(17)
}

pub fn postgres_of(version: u8) -> Image {
    let mut image = with_programs(
        &format!("postgresql={version}/postgres"),
        &[
            "postgres",
            "initdb",
            "psql",
            "pg_isready",
            "pg_ctl",
            "pg_dump",
            "pg_dumpall",
        ],
        |layer, prefix| {
            // The programs look for these where they were installed.
            let folders = [
                "share",
                "share/extension",
                "share/timezonesets",
                "share/tsearch_data",
                "share/zoneinfo",
            ];
            let shared = folders
                .into_iter()
                .flat_map(|folder| std::fs::read_dir(prefix.join(folder)).unwrap());
            let libraries =
                ["lib/plpgsql.so", "lib/dict_snowball.so"].map(|library| prefix.join(library));
            for file in shared
                .map(|entry| entry.unwrap().path())
                .filter(|path| path.is_file())
                .chain(libraries)
            {
                layer.add(&file, Entry::Copy(file.clone()));
            }
        },
    );
    image.config["StopSignal"] = "SIGINT".into();
    image
}

pub fn valkey() -> Image {
    with_programs("valkey-server", &["valkey-server", "valkey-cli"], |_, _| ())
}
