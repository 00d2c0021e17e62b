import assert from 'node:assert/strict';
import {spawnSync} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {test} from 'node:test';
import {fileURLToPath} from 'node:url';
import {GlcError, build, check, run, test as testProgram, trace} from '../src/index.js';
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
  const {data} = await run(path.join(root, 'programs/argmax.json'), {inputs: {x: Int32Array.of(0, 0, 0, 9, 0, 9, 0, 0, 9, 0, 0, 0)}});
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

test('an error shows the line of the template', async () => {
  const file = fileURLToPath(import.meta.url);
  const line = fs.readFileSync(file, 'utf8').split('\n').findIndex(text => text.includes('setOutput(getXAtOutCoords() +')) + 1;
  await assert.rejects(run(new Offset(1)), {message: new RegExp(`^error.type-mismatch[^]*api.test.js:${line}:[^]*\\^`)});
  const {diagnostics: [found]} = await check(new Offset(1));
  assert.deepEqual([path.resolve(found.file), found.line], [file, line]);
});

test('a tensor past the limit on JSON files travels as bytes', async () => {
  const x = Float32Array.from({length: 1080 * 1920}, (_, at) => Math.sin(at));
  const {data} = await run(new Offset('0.0', [1080, 1920]), {inputs: {x: {shape: [1080, 1920], data: x}}, gpu: 'reference'});
  assert.ok(Buffer.from(data.buffer).equals(Buffer.from(x.buffer)));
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
  await assert.rejects(run(Scale), /give an instance/);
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
  const outcome = reference => testProgram(Object.assign(new Scale('1.0'), {reference}), {inputs: {x: 'random'}, uniforms: {k: 3}});
  assert.equal((await outcome(({x}, {k}) => x.data.map(value => k * value + 1))).ok, true);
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
