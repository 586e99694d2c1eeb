//! The blocking HTTP client of the command line and the tests.

/// The settings of a client for plain web requests, which trusts what the system does.
pub fn agent() -> ureq::config::ConfigBuilder<ureq::typestate::AgentScope> {
    service_runtime::install_crypto();
    ureq::Agent::config_builder().tls_config(
        ureq::tls::TlsConfig::builder()
            .root_certs(ureq::tls::RootCerts::PlatformVerifier)
            .build(),
    )
}

/// An HTTP client that trusts only this authority, in PEM.
pub fn agent_trusting(
    authority: &[u8],
) -> Result<ureq::config::ConfigBuilder<ureq::typestate::AgentScope>, ureq::Error> {
    let roots =
        ureq::tls::RootCerts::new_with_certs(&[ureq::tls::Certificate::from_pem(authority)?]);
    Ok(agent().tls_config(ureq::tls::TlsConfig::builder().root_certs(roots).build()))
}
