import assert from 'node:assert/strict';
import {test} from 'node:test';
import {ShapeError, testShapes} from '../src/shapes.js';
import './support.js';

/** It is wrong for the shapes that `isWrong` picks. */
const doubling = (isWrong = () => false) => shape => ({
  variableNames: ['x'],
  outputShape: shape,
  userCode: `void main() { setOutput(${isWrong(shape) ? '9.0 + ' : ''}2.0 * getXAtOutCoords()); }`,
  reference: ({x}) => x.data.map(value => 2 * value),
});
const failure = promise => promise.then(() => assert.fail('it passed'), error => (error instanceof ShapeError ? error : Promise.reject(error)));

test('the shapes have the edge sizes, keep to their bounds, and follow from the seed', async () => {
  const options = {rank: [0, 3], maxSize: 9, maxElements: 40, runs: 40};
  const {shapes, seed} = await testShapes(doubling(), options);
  for (const edge of [[], [1], [2], [3], [1, 1], [3, 3], [2, 2, 2]]) assert.ok(shapes.some(shape => `${shape}` === `${edge}`), `${edge}`);
  assert.ok(shapes.every(shape => shape.length <= 3 && Math.max(...shape) <= 9 && shape.reduce((a, b) => a * b, 1) <= 40));
  assert.deepEqual((await testShapes(doubling(), {...options, seed})).shapes, shapes);
});

test('a failure is shrunk past local minima, and its seed repeats it', async () => {
  const make = doubling(([rows, columns]) => rows > 1 && columns > 4 && columns % 2 === 1);
  const found = await failure(testShapes(make, {rank: 2, seed: 5}));
  assert.deepEqual(found.shape, [2, 5]);
  assert.match(found.stack, /smallest shape that fails is \[2, 5\]; repeat this with \{seed: 5\}\n\nerror\[/);
  assert.equal((await failure(testShapes(make, {rank: 2, seed: found.seed}))).message, found.message);
});

test('inputs keep the shapes and values that they have', async () => {
  const seen = [];
  const outer = ([rows, columns]) => (rows === columns ? undefined : [{
    variableNames: ['a', 'b', 'k'],
    outputShape: [rows, columns],
    inputs: {a: {shape: [rows]}, b: {shape: [columns], dtype: 'int32'}, k: 3},
    userCode: 'void main() { ivec2 at = getOutputCoords(); setOutput(getK() * getA(at.x) * getB(at.y)); }',
    reference: ({a, b}) => seen.push(...a.data) && [...a.data].flatMap(left => [...b.data].map(right => 3 * left * right)),
  }]);
  const {shapes} = await testShapes(outer, {rank: 2, runs: 20, seed: 1});
  assert.ok(shapes.every(([rows, columns]) => rows !== columns));
  assert.ok(seen.some(value => value < 0) && seen.some(value => value > 0));
});

test('a warning fails only if it is denied', async () => {
  const plusOne = shape => ({
    variableNames: ['x'], outputShape: shape, packedInputs: true, packedOutput: true,
    userCode: 'void main() { setOutput(getXAtOutCoords() + 1.0); }',
    reference: ({x}) => x.data.map(value => value + 1),
  });
  await testShapes(plusOne, {rank: 2, runs: 6});
  const {shape, diagnostics} = await failure(testShapes(plusOne, {rank: 2, deny: ['dirty-padding']}));
  assert.deepEqual([shape, diagnostics[0].code], [[1, 1], 'dirty-padding']);
});

test('nothing passes untested', async () => {
  await assert.rejects(testShapes(() => undefined), /gave no program/);
  await assert.rejects(testShapes(shape => ({...doubling()(shape), reference: undefined})), /expected/);
  await assert.rejects(testShapes(doubling(), {runs: 0}), RangeError);
  await assert.rejects(testShapes(doubling(), {rank: [3, 2]}), RangeError);
  await assert.rejects(testShapes(doubling(), {ranks: 2}), /no option ranks/);
  await assert.rejects(testShapes(doubling(), {profile: 'none'}), {status: 2});
  const {shape, cause} = await failure(testShapes(doubling(([size]) => assert.notEqual(size, 3)), {rank: 1}));
  assert.deepEqual([shape, cause.code], [[3], 'ERR_ASSERTION']);
});
