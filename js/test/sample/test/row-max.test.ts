import * as tf from '@tensorflow/tfjs-core';
import {GlcError, type Reference, run} from 'glc-toolchain';
import {record} from 'glc-toolchain/record';
import {testShapes} from 'glc-toolchain/shapes';
import {configure} from 'glc-toolchain/tfjs';
import {demo, rowMax} from '../src';
import {RowMaxProgram} from '../src/program';
import expected from './demo.json';

const reference: Reference = ({x: {shape: [rows, columns], data}}, {factor}) =>
  Array.from({length: rows}, (_, row) => factor * Math.max(...data.subarray(row * columns, (row + 1) * columns)));
const withReference = (shape: number[]) => Object.assign(new RowMaxProgram(shape), {reference, uniforms: {factor: 2}});
const MINUTE = 60_000;

afterEach(() => configure());

test.each(['webgl2', 'webgl1'] as const)('the demo gives its values on %s', async target => {
  configure({target, sanitize: true});
  expect(await demo()).toEqual(expected);
}, MINUTE);

test('the API and the back end agree', async () => {
  const x = tf.tensor([[-1, -2, -3], [4, 6, 5]]);
  const recording = record(tf.backend());
  const {data} = await run(new RowMaxProgram(x.shape), {inputs: {x}, uniforms: {factor: 1}});
  expect([data, rowMax(x).dataSync()]).toStrictEqual([Float32Array.of(-1, 6), data]);
  recording.stop();
  expect(Object.keys(recording.files())).toHaveLength(1);
}, MINUTE);

test('a fault names its line', () => {
  // The kernel gives two coordinates.
  const launch = () => rowMax(tf.ones([2, 2, 2, 2]));
  expect(launch).toThrow(GlcError);
  expect(launch).toThrow('program.ts:17:');
}, MINUTE);

test('it is right for every shape', async () => {
  await testShapes(withReference, {rank: 2, runs: 30});
}, MINUTE);

test('a dropped edge guard is found at the smallest shape', async () => {
  const unguarded = (shape: number[]) => {
    const program = withReference(shape);
    return Object.assign(program, {userCode: program.userCode.replace(/if \(column \+ 1 < \d+\)/, '')});
  };
  await expect(testShapes(unguarded, {rank: 2, seed: 1})).rejects.toMatchObject({shape: [1, 1], seed: 1});
}, MINUTE);
