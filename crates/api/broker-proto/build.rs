use prost::Message;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../../../proto");
    let descriptors = protox::compile(["pavane/broker/v1/broker.proto"], ["../../../proto"])?;
    std::fs::write(
        std::path::Path::new(&std::env::var("OUT_DIR")?).join("descriptors.bin"),
        descriptors.encode_to_vec(),
    )?;
    let both = protox::compile(["pavane/tunnel/v1/tunnel.proto"], ["../../../proto"])?;
    tonic_prost_build::configure()
        .skip_debug([".pavane.broker.v1.Grant"])
        .compile_fds(both)?;
    Ok(())
}
