//! Finds an invocation's block from its id.

use super::Writer;
use crate::limits::MAX_WORKGROUPS;
use crate::optimize::Obstacle;
use crate::optimize::team::Team;
use crate::optimize::tiling::Tiling;
use crate::tree::{BinaryOp, Block, Builtin, ExprId, ExprKind, Operation, Predefined, StmtKind, Type};

impl Writer<'_> {
    /// Declares where the invocation's block starts, and gives the workgroups that cover the output.
    pub(super) fn find_block(&mut self, workgroup: [usize; 2], body: &mut Block) -> Result<[usize; 2], Obstacle> {
        let own = self.module.variables.iter().find(|(_, it)| it.predefined == Some(Predefined::GlobalInvocationId));
        let own = own.ok_or("it has no `main`")?.0;
        let id = [0, 1].map(|side| {
            let whole = self.module.read(own);
            self.module.part(whole, side)
        });
        self.starts = vec![None; self.trace.tilings.len()];
        let groups = match self.trace.team {
            Some(team) => self.in_team(id, team, body),
            None => self.alone(id, workgroup, body),
        };
        let fits = groups.iter().all(|&groups| groups <= MAX_WORKGROUPS);
        fits.then_some(groups).ok_or("it would take more workgroups than WebGPU allows")
    }

    /// A workgroup of several rows lies along the last axis, with the other axes down it. One of a single row runs
    /// through all blocks.
    fn alone(&mut self, [x, y]: [ExprId; 2], [columns, rows]: [usize; 2], body: &mut Block) -> [usize; 2] {
        let tilings = &self.trace.tilings;
        let axes = Vec::from_iter(tilings.iter().map(|it| it.blocks).enumerate().filter(|&(_, blocks)| blocks > 1));
        let (down, across) = axes.split_at(axes.len().saturating_sub(1));
        let (groups, sources) = if rows > 1 {
            ([count(across).div_ceil(columns), count(down).div_ceil(rows)], vec![(x, across), (y, down)])
        } else {
            let all = count(&axes).div_ceil(columns);
            let height = all.div_ceil(MAX_WORKGROUPS);
            let above = self.with_uint(y, BinaryOp::Multiply, all.div_ceil(height) * columns);
            ([all.div_ceil(height), height], vec![(self.module.binary(above, BinaryOp::Add, x), &axes[..])])
        };
        for (source, axes) in sources {
            let number = self.kept(source, body);
            let condition = self.with_uint(number, BinaryOp::GreaterEqual, count(axes));
            let then = vec![StmtKind::Return(None).into()];
            body.push(StmtKind::If { condition, then, otherwise: Block::new() }.into());
            self.declare_starts(number, axes, body);
        }
        groups
    }

    /// None may leave before a barrier, so those past the end repeat the last block.
    fn in_team(&mut self, id: [ExprId; 2], team: Team, body: &mut Block) -> [usize; 2] {
        let tilings = &self.trace.tilings;
        let ([across, down], [width, height]) = (team.axes, team.span(tilings));
        let outer = tilings[..down].iter().map(|it| it.blocks).enumerate().filter(|&(_, blocks)| blocks > 1);
        self.declare_starts(id[0], &[(across, width)], body);
        self.declare_starts(id[1], &Vec::from_iter(outer.chain([(down, height)])), body);
        let seat = [0, 1].map(|side| {
            let within = self.with_uint(id[side], BinaryOp::Remainder, team.size[side]);
            let within = self.signed(within);
            self.declare(within, body)
        });
        self.declare_shared_memory(team, seat);
        team.groups(tilings)
    }

    /// `number` counts through these axes, each of which has so many invocations.
    fn declare_starts(&mut self, number: ExprId, axes: &[(usize, usize)], body: &mut Block) {
        for (at, &(axis, invocations)) in axes.iter().enumerate() {
            let Tiling { block, alignment, last_start, .. } = self.trace.tilings[axis];
            let steps = [
                (BinaryOp::Divide, count(&axes[at + 1..])),
                (BinaryOp::Remainder, if at > 0 { invocations } else { 1 }),
                (BinaryOp::Multiply, block / alignment),
            ];
            let steps = steps.into_iter().filter(|&(_, by)| by > 1);
            let start = steps.fold(number, |value, (op, by)| self.with_uint(value, op, by));
            let (start, last) = (self.signed(start), self.module.int(last_start / alignment));
            let may_pass = (invocations - 1) * block > last_start;
            let start = if may_pass { self.module.builtin(Builtin::Min, vec![start, last]) } else { start };
            self.starts[axis] = Some(self.declare(start, body));
        }
    }

    fn with_uint(&mut self, left: ExprId, op: BinaryOp, right: usize) -> ExprId {
        let right = self.module.literal(Type::UINT, [right as u32]);
        self.module.binary(left, op, right)
    }

    fn signed(&mut self, value: ExprId) -> ExprId {
        self.module.add(ExprKind::Apply(Operation::Construct), vec![value], Type::INT, 0..0)
    }
}

fn count(axes: &[(usize, usize)]) -> usize {
    axes.iter().map(|&(_, invocations)| invocations).product()
}
