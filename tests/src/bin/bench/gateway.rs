//! What checking a token costs, on `pavane up`.

use std::time::{Duration, Instant};

use tests::{Issuer, becomes, up::Up};

use crate::report::Figures;

const CLIENTS: usize = 8;
/// The two routes take turns, so that a slow moment of the machine falls on both.
const TURNS: u32 = 4;
const TURN: Duration = Duration::from_secs(3);

/// The requests that are answered in one turn. Each client has a token of its own.
fn turn(up: &Up, address: &str, tokens: &[String]) -> usize {
    let end = Instant::now() + TURN;
    let work = |token: &String| {
        let client = up.gateway.client(address, Some(token));
        std::iter::repeat_with(client)
            .take_while(|_| Instant::now() < end)
            .inspect(|status| assert_eq!(*status, Ok(200)))
            .count()
    };
    std::thread::scope(|scope| {
        let clients = Vec::from_iter(tokens.iter().map(|token| scope.spawn(move || work(token))));
        clients
            .into_iter()
            .map(|client| client.join().unwrap())
            .sum()
    })
}

pub fn measure(figures: &mut Figures) {
    let issuer = Issuer::start();
    let up = Up::start(&["--empty", &format!("--forward={}", issuer.port)]);
    let addresses = up.plain_and_guarded(&issuer);
    let tokens =
        Vec::from_iter((0..CLIENTS).map(|client| issuer.token(&format!("sub: u{client}"))));
    for address in &addresses {
        becomes(up.gateway.client(address, Some(&tokens[0])), Ok(200));
    }
    assert_eq!(up.gateway.client(&addresses[1], None)(), Ok(401));

    let mut answered = [0; 2];
    for _ in 0..TURNS {
        for (address, count) in addresses.iter().zip(&mut answered) {
            *count += turn(&up, address, &tokens);
        }
    }
    let [plain, guarded] = answered.map(|count| count as f64 / (TURN * TURNS).as_secs_f64());
    figures.note("gateway: a plain route, requests a second", plain);
    figures.note("gateway: a route with JWT, requests a second", guarded);
    figures.note("gateway: share of the plain route's rate", guarded / plain);
}
