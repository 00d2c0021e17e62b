// Code that was written against the first release, commit c6695c1. It must keep passing as it stands.
import assert from 'node:assert/strict';
import path from 'node:path';
import {test} from 'node:test';
import examples from '../../tests/format-1/kernels.mjs';
import {GlcError, build, check, run} from '../src/index.js';
import {root} from './support.js';

class Scale {
  variableNames = ['x'];
  outputShape = [2, 2];
  customUniforms = [{name: 'k', type: 'float'}];
  rank = 2;

  constructor(offset) {
    this.offset = offset;
  }

  get userCode() {
    return `void main() {\n  setOutput(k * getXAtOutCoords() + ${this.offset});\n}`;
  }
}

test("the manual's example", async () => {
  const Example = examples[0].constructor;
  const {ok, diagnostics} = await check(new Example([2, 3], 2), {target: 'webgl1', profile: 'mobile'});
  const {shape, data} = await run(new Example([3], 2), {inputs: {x: Float32Array.of(1, 2, 3)}, sanitize: true});
  assert.deepEqual([ok, diagnostics, shape, data], [true, [], [3], Float32Array.of(2, 4, 6)]);
});

test('run takes an instance and typed arrays, and keeps NaN', async () => {
  const inputs = {x: {shape: [2, 2], data: new Float32Array([1, NaN, -Infinity, 4])}};
  const result = await run(new Scale('0.5'), {inputs, uniforms: {k: 2}});
  assert.deepEqual(result, {shape: [2, 2], dtype: 'float32', data: new Float32Array([2.5, NaN, -Infinity, 8.5]), diagnostics: []});
});

test('a zero keeps its sign', async () => {
  const program = {variableNames: ['x'], outputShape: [], userCode: 'void main() { setOutput(1.0 / getX()); }', inputs: {x: -0}};
  assert.deepEqual((await run(program)).data, Float32Array.of(-Infinity));
});

test('flat data takes the shape that the file gives its input', async () => {
  const {data} = await run(path.join(root, 'tests/format-1/programs/argmax.json'), {inputs: {x: Int32Array.of(0, 0, 0, 9, 0, 9, 0, 0, 9, 0, 0, 0)}});
  assert.deepEqual(data, Int32Array.of(3, 1, 0));
});

test('check reports a faulty program, and run rejects it', async () => {
  const {ok, diagnostics} = await check(new Scale(1));
  assert.deepEqual([ok, diagnostics.map(({code, codeLine}) => [code, codeLine])], [false, [['type-mismatch', 2]]]);
  await assert.rejects(run(new Scale(1)), error => error instanceof GlcError && error.status === 1 && /write `1\.0`/.test(error.message));
  await assert.rejects(check('absent.json'), {status: 2});
  await assert.rejects(check(new Scale(1), {taget: 'webgl1'}), /no option taget/);
});

test('build gives text and bytes by name', async () => {
  const {files} = await build(Object.assign(new Scale('0.0'), {name: 'scale'}), {target: 'webgl1', emit: ['frag', 'spirv']});
  assert.deepEqual(Object.keys(files), ['scale.webgl1.frag', 'scale.webgl1.spv', 'scale.webgl1.manifest.json']);
  assert.match(files['scale.webgl1.frag'], /gl_FragColor/);
  assert.equal(files['scale.webgl1.spv'].readUInt32LE(0), 0x07230203);
});
