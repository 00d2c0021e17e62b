import assert from 'node:assert/strict';
import {spawnSync} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {test} from 'node:test';
import {fileURLToPath} from 'node:url';
import {check, run, test as testProgram, trace} from '../src/index.js';
import {KEYS} from '../src/serialize.js';
import {glc, root, scratchFolder} from './support.js';

class Offset {
  variableNames = ['x'];

  constructor(offset, shape = [2]) {
    this.outputShape = shape;
    this.userCode = `
      void main() {
        setOutput(getXAtOutCoords() + ${offset});
      }`;
  }
}

test('an error shows the line of the template', async () => {
  const file = fileURLToPath(import.meta.url);
  const line = fs.readFileSync(file, 'utf8').split('\n').findIndex(text => text.includes('setOutput(getXAtOutCoords() +')) + 1;
  await assert.rejects(run(new Offset(1)), {message: new RegExp(`^error.type-mismatch[^]*api.test.js:${line}:[^]*\\^`)});
  const {diagnostics: [found]} = await check(new Offset(1));
  assert.deepEqual([path.resolve(found.file), found.line], [file, line]);
});

test('a tensor past the limit on JSON files travels as bytes', async () => {
  const x = Float32Array.from({length: 1080 * 1920}, (_, at) => Math.sin(at));
  for (const values of [x, [...x]]) {
    const {data} = await run(new Offset('0.0', [1080, 1920]), {inputs: {x: {shape: [1080, 1920], data: values}}, gpu: 'reference'});
    assert.ok(Buffer.from(data.buffer).equals(Buffer.from(x.buffer)));
  }
});

test('an input may be any typed array, a view, a number or `random`', async () => {
  const copy = async (x, shape = [100]) => [...(await run(new Offset('0.0', shape), {inputs: {x}, gpu: 'reference'})).data];
  const counted = Array.from({length: 100}, (_, at) => at);
  for (const Type of [Float32Array, Float64Array, Int32Array, Uint8Array, Int16Array]) {
    assert.deepEqual(await copy(Type.from([9, ...counted]).subarray(1)), counted);
  }
  assert.deepEqual(await copy(NaN, []), [NaN]);
  assert.equal(new Set(await copy('random')).size, 100);
});

test('a whole number that a float cannot hold is warned of, in any typed array', async () => {
  for (const x of [new Int32Array(100).fill(2 ** 24 + 1), new Uint32Array(100).fill(2 ** 32 - 1)]) {
    const {diagnostics} = await run(new Offset('0.0', [100]), {inputs: {x}, gpu: 'reference'});
    assert.deepEqual(diagnostics.map(({code}) => code), ['not-representable']);
  }
});

test('a call past the limit is refused, and the next is served', async () => {
  const program = Object.assign(new Offset('0.0', [100]), {inputs: {x: new Float32Array(100)}});
  await assert.rejects(run({...program, description: ' '.repeat(64 << 20)}), {status: 1, message: /limit of 64 MiB/});
  assert.equal((await check(program)).ok, true);
});

test('options reach a kernel and a shader', async () => {
  const kernel = {outputShape: [1], outputDtype: 'bool', userCode: 'void main() { setOutput(float(getOutputCoords() == AT)); }'};
  const {data} = await run(kernel, {defines: {AT: 1}, outputShape: [3], crossCheck: false, allow: [], sanitize: false});
  assert.deepEqual(data, Uint8Array.of(0, 1, 0));

  const shader = {fragmentCode: 'void mainImage(out vec4 color, vec2 at) { color = vec4(iTime, iResolution.xy, 1.0); }'};
  const picture = await run(shader, {host: 'shadertoy', size: [2, 1], time: -3, outputFormat: 'rgba32f', gpu: 'reference'});
  assert.deepEqual([picture.shape, [...picture.data.slice(0, 3)]], [[1, 2, 4], [-3, 2, 1]]);
  const library = {fragmentCode: 'uint twice(uint n) { return 2u * n; }'};
  assert.deepEqual((await run(library, {call: 'twice(2000000000u)', gpu: 'reference'})).data, Uint32Array.of(4e9));

  await assert.rejects(run(kernel, {profile: 'moblie'}), {status: 2, message: /mobile/});
  await assert.rejects(run(kernel, {target: 'webgl3'}), {status: 2, message: /webgl3/});
  await assert.rejects(check(kernel, {sanitize: true}), TypeError);
  await assert.rejects(run(Offset), /give an instance/);
});

test('test gives a status for each case and target', async () => {
  const cases = {right: {expected: {fill: 3}}, wrong: {expected: {fill: 4}}};
  const program = Object.assign(new Offset('1.0'), {name: 'p', inputs: {x: {fill: 2}}, cases});
  const {ok, tests, diagnostics} = await testProgram(program, {target: 'all'});
  assert.deepEqual([ok, tests.map(({name, target, status}) => `${name} ${target} ${status}`)],
    [false, ['p/right webgl2 passed', 'p/right webgl1 passed', 'p/wrong webgl2 failed', 'p/wrong webgl1 failed']]);
  assert.ok(diagnostics.length > 0 && diagnostics.every(found => found.case.includes('wrong')));
  assert.equal((await testProgram(program, {case: 'right'})).ok, true);
});

test('test asks the reference, and reports one that throws', async () => {
  const own = {customUniforms: [{name: 'k', type: 'float'}]};
  const outcome = reference => testProgram(Object.assign(new Offset('k'), own, {reference}), {inputs: {x: 'random'}, uniforms: {k: 3}});
  assert.equal((await outcome(({x}, {k}) => x.data.map(value => value + k))).ok, true);
  assert.equal((await outcome(({x}) => x.data)).ok, false);
  const {ok, diagnostics} = await outcome(() => assert.fail('not written yet'));
  assert.deepEqual([ok, /not written yet/.test(diagnostics[0].message)], [false, true]);
});

test('trace lists the steps of one element', async () => {
  const {events, total, data} = await trace(new Offset('0.5'), [1], {inputs: {x: [1, -Infinity]}});
  assert.deepEqual(events.map(({kind, value}) => [kind, value]), [['read', [-Infinity]], ['output', [-Infinity]]]);
  assert.deepEqual([total, data], [2, Float32Array.of(1.5, -Infinity)]);
  assert.equal((await trace(new Offset('0.5', []), [], {inputs: {x: 1}, traceLimit: 1})).events.length, 1);
});

test('a TypeScript module loads with the loader of the package', async () => {
  const file = path.join(scratchFolder(), 'kernel.ts');
  fs.writeFileSync(file, 'enum N {Two = 2}\nexport default {outputShape: [] as number[], userCode: `void main() { setOutput(${N.Two}.0); }`};');
  assert.deepEqual((await run(file)).data, Float32Array.of(2));
  const command = spawnSync(process.execPath, [path.join(root, 'js/bin/glc.js'), 'check', file], {encoding: 'utf8'});
  assert.equal(command.status, 0, command.stderr);
});

test('the serializer knows the keys of the schema', () => {
  const schema = JSON.parse(glc('schema'));
  const keysOf = ({properties = {}, allOf = []}) =>
    [...Object.keys(properties), ...allOf.flatMap(({$ref}) => keysOf(schema.$defs[path.basename($ref)]))];
  assert.deepEqual(KEYS, new Set(keysOf(schema)));
});

test('the command passes on the exit status, and has the version of the package', () => {
  const glc = (...args) => spawnSync(process.execPath, [path.join(root, 'js/bin/glc.js'), ...args], {encoding: 'utf8'});
  assert.equal(glc('check', 'absent.json').status, 2);
  assert.equal(glc('--version').stdout, `glc ${JSON.parse(fs.readFileSync(path.join(root, 'js/package.json'))).version}\n`);
});
