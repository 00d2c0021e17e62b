//! Reads a `schedule`. It changes no result, and files may have had such a key before, so a fault in it only warns.

use super::faults::Faults;
use super::json::Node;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::limits::{MAX_BLOCK, MAX_RANK, MAX_UNROLL, MAX_WORKGROUP};
use crate::target::{Optimization, Schedule};

pub fn read(node: Node<'_>) -> Option<Optimization> {
    if node.value.as_boolean_lit().is_some_and(|literal| !literal.value) {
        return Some(Optimization::Off);
    }
    let own = Faults::default();
    let schedule = strictly(Node { faults: &own, ..node }).filter(|_| !own.has_errors());
    let outcome =
        schedule.is_none().then(|| "no part of this schedule is used; `glc tune` writes a new one".to_owned());
    for fault in own.into_sorted() {
        node.faults.add(Diagnostic { severity: Severity::Warning, ..fault }.with_helps(outcome.clone()));
    }
    schedule.map(Optimization::With)
}

fn strictly(node: Node<'_>) -> Option<Schedule> {
    let object = node.object(&[&["block", "workgroup", "unroll", "tiles"]])?;
    let sizes = |node: Node<'_>, count: usize, most: usize| {
        let sizes = node.list(count, |size| size.whole(1..=most)).filter(|_| !node.faults.has_errors())?;
        let message = format!("the sizes of `{}` multiply to more than {most}", node.key);
        if sizes.iter().product::<usize>() > most {
            node.faults.report(node.error(Code::InvalidValue, message))
        } else {
            Some(sizes)
        }
    };
    let workgroup = object.get("workgroup").and_then(|node| {
        sizes(node, 2, MAX_WORKGROUP)?.try_into().ok().or_else(|| node.refuse("a width and a height"))
    });
    let unroll = object.get("unroll").and_then(|node| node.whole(1..=MAX_UNROLL)).unwrap_or(MAX_UNROLL);
    let tiles = object.get("tiles").and_then(|node| node.boolean()).unwrap_or(false);
    Some(Schedule { block: sizes(object.require("block")?, MAX_RANK, MAX_BLOCK)?, workgroup, unroll, tiles })
}
