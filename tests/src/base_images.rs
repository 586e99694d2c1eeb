//! Images of conda-forge's builds in place of the official ones that generated Dockerfiles name, and a mirror for them.

use std::path::{Path, PathBuf};

use sandbox::{
    Child,
    image::{Entry, Image, Layer},
    programs::find,
};
use serde_json::json;

use crate::{Plane, becomes, up::Up};

/// The registry of `pavane up`, as its pods reach it.
pub const REGISTRY: &str = "registry.openchoreo-data-plane.svc:5000";
/// What of a package no build needs.
const LEFT_OUT: [&str; 7] = [
    "conda-meta",
    "include",
    "share/doc",
    "share/man",
    "share/terminfo",
    "go/test",
    "lib/jvm/jmods",
];
/// conda-forge's programs take these from the machine.
const C_LIBRARIES: [&str; 6] = [
    "libm.so.6",
    "libpthread.so.0",
    "libdl.so.2",
    "librt.so.1",
    "libutil.so.1",
    "libresolv.so.2",
];

/// Where the packages of a program such as `python=3.12/python` are installed.
pub fn prefix(program: &str) -> PathBuf {
    find(program).unwrap().ancestors().nth(2).unwrap().into()
}

/// Adds all that is in `folder` under `path`, but for what `is_left_out` picks.
pub fn add_folder(
    layer: &mut Layer,
    path: &Path,
    folder: &Path,
    is_left_out: &dyn Fn(&Path) -> bool,
) {
    for entry in folder
        .read_dir()
        .unwrap()
        .map(Result::unwrap)
        .filter(|entry| !is_left_out(&entry.path()))
    {
        let (own, kind) = (path.join(entry.file_name()), entry.file_type().unwrap());
        if kind.is_dir() {
            add_folder(layer, &own, &entry.path(), is_left_out);
        } else if kind.is_symlink() {
            layer.add(own, Entry::Link(entry.path().read_link().unwrap()));
        } else {
            layer.add(own, Entry::Copy(entry.path()));
        }
    }
}

/// A shell and the C library.
pub fn plain() -> Image {
    let mut layer = Layer::default();
    layer
        .add_program("/usr/bin/true", &find("true").unwrap())
        .unwrap();
    layer.add("/usr/bin/env", Entry::Link("/bin/busybox".into()));
    let home = PathBuf::from(format!("/lib/{}-linux-gnu", std::env::consts::ARCH));
    for library in C_LIBRARIES
        .iter()
        .chain(&["libgcc_s.so.1"])
        .map(|name| home.join(name))
    {
        layer.add(&library, Entry::Copy(library.clone()));
    }
    let mut image = Image::busybox().unwrap();
    image.layers.push(layer);
    image
}

/// The same with a program's packages, which work only where they were installed.
pub fn with_packages(program: &str) -> Image {
    let (prefix, mut layer, mut image) = (prefix(program), Layer::default(), plain());
    add_folder(&mut layer, &prefix, &prefix, &|path| {
        LEFT_OUT.iter().any(|name| path == prefix.join(name))
    });
    image.layers.push(layer);
    image.config["Env"] = json!([format!("PATH={}/bin:/usr/bin:/bin", prefix.display())]);
    image
}

/// The node's registry, as the host reaches it.
pub struct Mirror {
    pub host: String,
    _forward: Child,
}

impl Mirror {
    /// Makes it the source of an organization's base images.
    pub fn of(up: &Up, control: &Plane) -> Self {
        let port = sandbox::free_port().unwrap();
        let kubeconfig = format!("--kubeconfig={}", up.root.join("data.kubeconfig").display());
        let arguments = [
            &kubeconfig,
            "-n",
            "openchoreo-data-plane",
            "port-forward",
            "service/registry",
            &format!("{port}:5000"),
        ];
        let forward = Child::spawn(
            &find("kubectl").unwrap(),
            arguments,
            &[],
            &up.scratch.path.join(format!("mirror-{port}.log")),
        )
        .unwrap();
        let host = format!("127.0.0.1:{port}");
        becomes(
            || crate::http(&format!("http://{host}/v2/"), None).map(|(status, _)| status),
            Ok(200),
        );
        control.patch(
            "BuildPlane/default",
            json!({ "spec": { "baseImages": format!("{REGISTRY}/library") } }),
        );
        Self {
            host,
            _forward: forward,
        }
    }

    pub fn push(&self, name: &str, image: &Image) {
        let archive = tempfile::NamedTempFile::new().unwrap();
        image
            .write(&format!("{}/library/{name}", self.host), archive.path())
            .unwrap();
        crate::Ran::of(crate::pavane(&["image", "push"]).arg(archive.path())).ok();
    }

    /// The tags of the images of one name.
    pub fn tags(&self, name: &str) -> String {
        crate::http(&format!("http://{}/v2/{name}/tags/list", self.host), None)
            .unwrap()
            .1
    }
}
