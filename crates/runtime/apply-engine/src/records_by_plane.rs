//! An owner's inventory across planes, read from and written to its status. Pure.

use std::collections::BTreeMap;

use api_types::{Inventory, PlaneInventory, PlaneRef, ResourceRecord};

use crate::{ObjectKey, decide::Records};

/// The most that objects' own statuses and causes may add to an owner's. Beyond it the largest are left out.
const STATUS_BUDGET: usize = 200 * 1024;

/// An owner's records on each of its planes.
pub type RecordsByPlane = BTreeMap<PlaneRef, Records>;

/// `assumed` is the plane of an inventory that names none, as one that OpenChoreo wrote.
pub fn read(inventory: &Inventory, assumed: Option<&PlaneRef>) -> RecordsByPlane {
    let unplaced = match (&inventory.plane, assumed) {
        (None, Some(plane)) => Some((plane, inventory.resources.as_slice())),
        _ => None,
    };
    let records = |resources: &[ResourceRecord]| {
        resources
            .iter()
            .map(|record| (ObjectKey::of(record), record.clone()))
            .collect()
    };
    inventory
        .planes()
        .chain(unplaced)
        .map(|(plane, resources)| (plane.clone(), records(resources)))
        .collect()
}

/// `main` is listed first, in the order of `ids`.
pub fn write(
    records_by_plane: &RecordsByPlane,
    main: Option<&PlaneRef>,
    ids: &[&str],
    inventory: &mut Inventory,
) {
    let main = main
        .filter(|main| records_by_plane.contains_key(main))
        .or(records_by_plane.keys().next());
    let position: BTreeMap<&str, usize> = ids.iter().copied().zip(0..).collect();
    let listed = |records: &Records| {
        let mut resources: Vec<ResourceRecord> = records.values().cloned().collect();
        resources.sort_by_key(|record| {
            position
                .get(record.id.as_str())
                .copied()
                .unwrap_or(usize::MAX)
        });
        resources
    };
    inventory.plane = main.cloned();
    inventory.resources = main
        .map(|main| listed(&records_by_plane[main]))
        .unwrap_or_default();
    let others = records_by_plane
        .iter()
        .filter(|(plane, _)| Some(*plane) != main);
    inventory.other_planes = others
        .map(|(plane, records)| PlaneInventory {
            plane: plane.clone(),
            resources: listed(records),
        })
        .collect();

    let all = inventory.resources.iter_mut().chain(
        inventory
            .other_planes
            .iter_mut()
            .flat_map(|other| &mut other.resources),
    );
    let size = |record: &ResourceRecord| {
        record
            .status
            .as_ref()
            .map_or(0, |status| status.text().len())
            + record.cause.as_ref().map_or(0, |cause| cause.message.len())
    };
    let mut by_size: Vec<&mut ResourceRecord> = all.collect();
    by_size.sort_by_key(|record| size(record));
    let mut total = 0;
    for record in by_size {
        total += size(record);
        if total > STATUS_BUDGET {
            record.status = None;
            record.cause = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn statuses_are_cut_to_fit_and_the_inventory_is_kept_whole() {
        let record = |size: usize| ResourceRecord {
            name: size.to_string(),
            status: Some(json!("x".repeat(size)).into()),
            ..Default::default()
        };
        let mut inventory = Inventory {
            resources: [150_000, 10, 100_000].map(record).into(),
            ..Default::default()
        };
        let plane = PlaneRef::data("acme", "default");
        write(
            &read(&inventory, Some(&plane)),
            Some(&plane),
            &[],
            &mut inventory,
        );
        let kept: Vec<_> = inventory
            .resources
            .iter()
            .map(|record| (record.name.as_str(), record.status.is_some()))
            .collect();
        assert_eq!(kept, [("10", true), ("100000", true), ("150000", false)]);
        assert_eq!(inventory.plane, Some(plane));
    }
}
