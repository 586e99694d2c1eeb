//! Java, by Maven or Gradle. The largest jar is the one with the dependencies in it.

use anyhow::Result;

use super::{Folder, Recipe, SOURCE, copy_present, stated};

const VERSIONS: [u8; 5] = [8, 11, 17, 21, 25];
const VERSION: u8 = 21;

fn version(folder: &Folder) -> Result<u8> {
    let toolchain = r"JavaLanguageVersion\.of\((\d+)";
    let places = [
        (
            "system.properties",
            r"java\.runtime\.version\s*=\s*(?:1\.)?(\d+)",
        ),
        (".java-version", r"(?:1\.)?(\d+)"),
        (
            "pom.xml",
            r"<(?:java\.version|maven\.compiler\.(?:release|target))>(?:1\.)?(\d+)",
        ),
        ("build.gradle", toolchain),
        ("build.gradle.kts", toolchain),
    ];
    // Only versions with long-term support keep their images.
    let least = stated(folder, &places)?
        .and_then(|version| version.parse().ok())
        .unwrap_or(VERSION);
    Ok(VERSIONS
        .into_iter()
        .find(|version| *version >= least)
        .unwrap_or(least))
}

pub fn recipe(folder: &Folder) -> Result<Recipe> {
    let version = version(folder)?;
    let (image, files, resolve, build, jars): (_, &[&str], _, _, _) = if folder.has("pom.xml") {
        let mvn = "--mount=type=secret,id=settings.xml,target=/root/.m2/settings.xml mvn --batch-mode --no-transfer-progress";
        (
            format!("maven:3-eclipse-temurin-{version}"),
            &["pom.xml", ".mvn"],
            format!("{mvn} dependency:go-offline"),
            format!("{mvn} package -DskipTests"),
            "target",
        )
    } else {
        let gradle = format!(
            "GRADLE_USER_HOME=/gradle {} --no-daemon",
            if folder.has("gradlew") {
                "sh gradlew"
            } else {
                "gradle"
            }
        );
        let files = &[
            "build.gradle",
            "build.gradle.kts",
            "settings.gradle",
            "settings.gradle.kts",
            "gradle.properties",
            "gradlew",
            "gradle",
            "buildSrc",
        ];
        (
            format!("gradle:jdk{version}"),
            files,
            format!("{gradle} dependencies"),
            format!("{gradle} assemble"),
            "build/libs",
        )
    };
    let modules = [
        ("pom.xml", "(<modules>)"),
        ("settings.gradle", r"(?m)^\s*(include)"),
        ("settings.gradle.kts", r"(?m)^\s*(include)"),
    ];
    anyhow::ensure!(
        stated(folder, &modules)?.is_none(),
        "can't tell which of this Java project's modules to run; add a Dockerfile"
    );
    let mut steps = copy_present(folder, files.iter().copied());
    steps.extend([format!("RUN {resolve}"), format!("COPY {SOURCE}"), format!("RUN {build} && mkdir -p /out/{jars} && cp {jars}/*.jar /out/{jars} && ln -s \"$(ls -S {jars}/*.jar | head -n 1)\" /out/app.jar")]);
    Ok(Recipe {
        build: Some((image, steps)),
        image: Some(format!("eclipse-temurin:{version}-jre")),
        variables: "JAVA_TOOL_OPTIONS=-XX:MaxRAMPercentage=75",
        copies: vec!["--from=build /out .".into()],
        // Spring Boot and Quarkus don't read PORT.
        command: Some("java -Dserver.port=$PORT -Dquarkus.http.port=$PORT -jar app.jar".into()),
        ignored: "target\nbuild\n.gradle\n",
    })
}
