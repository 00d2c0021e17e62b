//! Narrows a set of suspects down to a few that are at fault together.

/// Past this many, the rest are not told apart.
const MOST_SINGLED_OUT: usize = 6;

/// A part of `suspects` that has a `harm` above 0, which all of them together must have. Unless it is large, no part
/// of it has.
pub fn culprits<T: Clone, E>(mut suspects: &[T], harm: &mut impl FnMut(&[T]) -> Result<f64, E>) -> Result<Vec<T>, E> {
    // Most faults have one cause. The half that does more harm is likelier to hold one that needs no help.
    while suspects.len() > 1 {
        let (first, second) = suspects.split_at(suspects.len() / 2);
        suspects = match [harm(first)?, harm(second)?] {
            [0.0, 0.0] => break,
            [by_first, by_second] => {
                if by_second > by_first {
                    second
                } else {
                    first
                }
            }
        };
    }
    // The shortest start of the list that does harm ends with one that is needed.
    let mut needed: Vec<T> = Vec::new();
    while !suspects.is_empty() && needed.len() < MOST_SINGLED_OUT && (needed.is_empty() || harm(&needed)? == 0.0) {
        let (mut harmless, mut harmful) = (0, suspects.len());
        while harmful > harmless + 1 {
            let middle = harmless.midpoint(harmful);
            if harm(&[&needed, &suspects[..middle]].concat())? > 0.0 { harmful = middle } else { harmless = middle }
        }
        needed.push(suspects[harmful - 1].clone());
        suspects = &suspects[..harmful - 1];
    }
    let is_enough = needed.len() < MOST_SINGLED_OUT || harm(&needed)? > 0.0;
    needed.extend_from_slice(if is_enough { &[] } else { suspects });
    Ok(needed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(harm: impl Fn(&[usize]) -> f64) -> Vec<usize> {
        let mut found = culprits(&Vec::from_iter(0..100), &mut |set| Ok::<_, ()>(harm(set))).unwrap();
        found.sort_unstable();
        found
    }

    #[test]
    fn it_finds_those_that_are_needed_together() {
        for guilty in [&[0][..], &[99], &[3, 71], &[10, 11, 98]] {
            assert_eq!(found(|set| guilty.iter().all(|one| set.contains(one)).into()), guilty);
        }
        assert_eq!(found(|set| (set.len() >= 60).into()).len(), 60);
    }

    #[test]
    fn one_that_does_great_harm_goes_before_many_that_do_little() {
        assert_eq!(found(|set| if set.contains(&80) { 9.0 } else { (set.len() >= 30).into() }), [80]);
    }
}
