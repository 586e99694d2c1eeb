//! A project's connections as a drawing: callers on the left, and what they call on the right.

use std::collections::{BTreeMap, BTreeSet};

use api_types::{Kind, Owner};
use hierarchy::Scope;
use maud::{Markup, html};
use operations::{
    ControlPlane,
    tree::{self, State},
};

use super::{parts, urls::At};

const MOST_EDGES: usize = 100;
const WIDTH: usize = 176;
const HEIGHT: usize = 44;
const GAP: [usize; 2] = [72, 16];
const MARGIN: usize = 20;

/// A project, and a component or `Resource <name>`.
type End = (String, String);

/// Each end's column: one after its last caller's. In a cycle, the edge that closes it does not count.
fn columns(edges: &BTreeSet<(End, End)>) -> BTreeMap<&End, usize> {
    fn place<'a>(
        end: &'a End,
        edges: &'a BTreeSet<(End, End)>,
        placed: &mut BTreeMap<&'a End, Option<usize>>,
    ) -> Option<usize> {
        if let Some(known) = placed.get(end) {
            return *known;
        }
        placed.insert(end, None);
        let callers = edges
            .iter()
            .filter(|(_, to)| to == end)
            .filter_map(|(from, _)| place(from, edges, placed));
        let column = Some(callers.max().map_or(0, |last| last + 1));
        placed.insert(end, column);
        column
    }
    let mut placed = BTreeMap::new();
    let ends = edges.iter().flat_map(|(from, to)| [to, from]);
    ends.map(|end| (end, place(end, edges, &mut placed).unwrap_or_default()))
        .collect()
}

/// `None` if nothing is connected.
pub fn draw(plane: &ControlPlane, at: At) -> Option<Markup> {
    let own = plane.read.project_name(at.project);
    let end = |owner: Owner| {
        let found = plane.read.resolve(
            Kind::Component,
            &Scope::project(&owner.project_name),
            &owner.component_name,
        );
        (
            plane.read.project_name(&owner.project_name),
            found.map_or(owner.component_name, |found| found.logical_name.clone()),
        )
    };
    let edges = tree::all_connections(plane)
        .into_iter()
        .map(|(from, to, _)| (end(from), end(to)));
    let edges = BTreeSet::from_iter(
        edges
            .filter(|(from, to)| from.0 == own || to.0 == own)
            .take(MOST_EDGES),
    );
    let mut rows = BTreeMap::<usize, usize>::new();
    let corner = |(end, column)| {
        let row = *rows.entry(column).and_modify(|row| *row += 1).or_default();
        (
            end,
            [
                MARGIN + column * (WIDTH + GAP[0]),
                MARGIN + row * (HEIGHT + GAP[1]),
            ],
        )
    };
    let corners = BTreeMap::from_iter(columns(&edges).into_iter().map(corner));
    let reach = |axis: usize, size: usize| {
        corners
            .values()
            .map(|corner| corner[axis] + size + MARGIN)
            .max()
    };
    Some(html! {
        svg.graph width=(reach(0, WIDTH)?) height=(reach(1, HEIGHT)?) {
            marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto" { path d="M0 0 8 4 0 8z" {} }
            @for (from, to) in &edges {
                @let [[x, y], [to_x, to_y]] = [from, to].map(|end| [corners[end][0], corners[end][1] + HEIGHT / 2]);
                path.edge marker-end="url(#arrow)" d=(format!("M{} {y}C{} {y} {} {to_y} {to_x} {to_y}", x + WIDTH, x + WIDTH + GAP[0] / 2, to_x.saturating_sub(GAP[0] / 2))) {
                    title { (from.1) " calls " (to.1) }
                }
            }
            @for (end, corner) in &corners { (node(plane, at, end, *corner)) }
        }
    })
}

fn node(plane: &ControlPlane, at: At, (project, name): &End, [x, y]: [usize; 2]) -> Markup {
    let (kind, name) = match name.strip_prefix("Resource ") {
        Some(name) => (Kind::Resource, name),
        None => (Kind::Component, name.as_str()),
    };
    let found = plane
        .read
        .resolve(kind, &Scope::project(project), name)
        .ok();
    let state = found
        .as_deref()
        .map_or(State::Resting, |found| parts::state(plane, found));
    let is_own = *project == plane.read.project_name(at.project);
    let shape = html! {
        title { (name) ": " (format!("{state:?}")) }
        rect x=(x) y=(y) width=(WIDTH) height=(HEIGHT) rx=(if kind == Kind::Resource { HEIGHT / 2 } else { 8 }) {}
        circle class=(format!("{state:?}").to_lowercase()) cx=(x + 18) cy=(y + HEIGHT / 2) r="4" {}
        text x=(x + 32) y=(y + 19) { (format!("{name:.19}")) }
        text.help x=(x + 32) y=(y + 34) { @if is_own { (kind) } @else { "in " (format!("{project:.18}")) } }
    };
    html! {
        @if kind == Kind::Component && found.is_some() {
            a href=(at.project(project).component(name).url(&[])) { (shape) }
        } @else {
            g { (shape) }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_is_called_stands_right_of_its_callers_and_a_cycle_ends() {
        let columns = |edges: &[(&str, &str)]| {
            let end = |name: &str| (String::new(), name.to_owned());
            Vec::from_iter(
                super::columns(
                    &edges
                        .iter()
                        .map(|(from, to)| (end(from), end(to)))
                        .collect(),
                )
                .into_values(),
            )
        };
        assert_eq!(columns(&[("a", "b"), ("b", "c"), ("a", "c")]), [0, 1, 2]);
        assert_eq!(columns(&[("a", "b"), ("b", "a")]), [0, 1]);
    }
}
