// What the module of `--emit webgpu` does with buffers and uniforms, and when it or its device is misused.
import assert from 'node:assert/strict';
import {spawnSync} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {after, before, test} from 'node:test';
import {glc, openPage, root, scratchFolder} from './support.js';

/* global device, download, kernelOf, openDevice, refusal, upload */

const counting = length => Array.from({length}, (_, at) => at);
const mapping = (shape, value, variableNames = ['x']) => ({variableNames, outputShape: shape, userCode: `void main() { setOutput(${value}); }`});
const packed = {packedInputs: true, packedOutput: true};
const repeated = (times, own) => ({passes: [{name: 'next', ...mapping([3], 'getXAtOutCoords() + 1.0'), repeat: times, feedback: 'x', ...own}]});
const nine = [...'abcdefghi'];
const programs = {
  scale: {
    ...mapping([4, 3], 'gain * getXAtOutCoords()', ['x', 'spare']),
    customUniforms: [{name: 'gain', type: 'float'}, {name: 'idle', type: 'ivec2', arrayIndex: 2}],
    uniforms: {gain: 2, idle: [0, 0, 0, 0]},
  },
  unset: {
    variableNames: [],
    outputShape: [6],
    outputDtype: 'int32',
    userCode: `struct Light { bool on; ivec3 at; }; uniform Light light; uniform mat2x3 m; uniform mat2 n; uniform uint u; uniform float w[3];
      void main() { setOutput(float[](float(light.on), float(light.at.z), m[1].y, n[1].x, float(u >> 24), w[2])[getOutputCoords()]); }`,
  },
  blocks: {...mapping([2, 3, 5], 'getXAtOutCoords() + 1.0'), ...packed},
  // A block's padding shows in the sum of its lanes.
  lanes: {...mapping([3], 'vec4(dot(getX(getOutputCoords()), vec4(1)))'), ...packed},
  both: {
    inputs: {x: {shape: [3, 3]}},
    passes: [
      {name: 'twice', ...mapping([3, 3], '2.0 * getXAtOutCoords()'), ...packed},
      {name: 'thrice', ...mapping([3, 3], 'getTwiceAtOutCoords() + getXAtOutCoords()', ['twice', 'x'])},
    ],
  },
  odd: repeated(3),
  even: repeated(2500),
  many: repeated(4, {...mapping([3], nine.map(name => `get${name.toUpperCase()}AtOutCoords()`).join(' + '), nine), feedback: 'i'}),
  empty: mapping([0, 3], 'getXAtOutCoords()'),
  huge: mapping([6000, 6000], 'getXAtOutCoords()'),
};
const built = scratchFolder();
let page, close;

before(async () => {
  const sources = scratchFolder();
  for (const [name, program] of Object.entries(programs)) fs.writeFileSync(path.join(sources, `${name}.json`), JSON.stringify(program));
  glc('build', sources, '-o', built, '--emit=webgpu');
  glc('build', path.join(sources, 'scale.json'), '-o', path.join(built, 'plain'), '--emit=wgsl');
  ({page, close} = await openPage(built));
  await page.evaluate(async () => {
    const shared = await import('/test/webgpu-page.js');
    Object.assign(window, shared, {kernelOf: (name, on) => shared.kernelOf(`${name}.webgl2`, on)});
  });
});
after(() => close?.());

function assertEach(messages, patterns) {
  assert.equal(messages.length, patterns.length);
  patterns.forEach((pattern, at) => assert.match(messages[at], pattern));
}

test('a module and its types are all that is written, and it imports nothing', () => {
  const files = fs.readdirSync(built).filter(name => name.startsWith('scale.')).sort();
  assert.deepEqual(files, ['scale.webgl2.webgpu.d.mts', 'scale.webgl2.webgpu.mjs']);
  assert.doesNotMatch(fs.readFileSync(path.join(built, files[1]), 'utf8'), /^import /m);
});

test('the plain manifest is enough to run a WGSL file', async () => {
  const read = name => fs.readFileSync(path.join(built, 'plain', name), 'utf8');
  const {buffers, steps: [step]} = JSON.parse(read('scale.webgl2.manifest.json')).compute;
  const values = await page.evaluate(({buffers, step, code, inputs}) => {
    const {bindings, uniformBlock, uniforms, entryPoint, output, dispatch} = step;
    const handles = Object.fromEntries(buffers.map(({name, input, bytes}) => [name, upload(inputs[input] ?? new Float32Array(bytes / 4))]));
    const block = new Float32Array(uniformBlock.bytes / 4);
    for (const {offset, value} of uniforms) block.set(value, offset / 4);
    const entries = [
      ...bindings.map(({binding, parts}) => ({binding, resource: {buffer: handles[parts?.[0].buffer ?? output]}})),
      {binding: uniformBlock.binding, resource: {buffer: upload(block, GPUBufferUsage.UNIFORM)}},
    ];
    const pipeline = device.createComputePipeline({layout: 'auto', compute: {module: device.createShaderModule({code}), entryPoint}});
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, device.createBindGroup({layout: pipeline.getBindGroupLayout(0), entries}));
    pass.dispatchWorkgroups(...dispatch);
    pass.end();
    device.queue.submit([encoder.finish()]);
    return download(handles[output]);
  }, {buffers, step, code: read(step.wgsl), inputs: {x: counting(12)}});
  assert.deepEqual(values, counting(12).map(value => 2 * value));
});

test('uniforms of each kind reach the shader', async () => {
  assert.deepEqual(await page.evaluate(async () => {
    const uniforms = {'light.on': 1, 'light.at': [1, 2, -3], m: [1, 2, 3, 4, 5, 6], n: [6, 7, 8, 9], u: 0xfe000000, w: Float32Array.of(0, 1, 6.5)};
    const values = await (await kernelOf('unset')).run({}, uniforms);
    return [values.constructor.name, ...values];
  }), ['Int32Array', 1, -3, 5, 8, 254, 7]);
});

test('runs that overlap keep their own arguments and errors', async () => {
  const outcomes = await page.evaluate(async () => {
    const [kernel, x, gone] = [await kernelOf('scale'), new Float32Array(12), upload(Array(12).fill(0))];
    gone.destroy();
    const runs = [kernel.run({x: x.fill(1)}, {gain: 5}), kernel.run({x: gone}), kernel.run({x: x.fill(3)})];
    kernel.dispose();
    return Promise.all(runs.map(run => run.then(values => String(values[11]), error => error.message)));
  });
  assertEach(outcomes, [/^5$/, /WebGPU error: .*destroyed/, /^6$/]);
});

test('buffers are in row-major order whatever the packing, so that kernels chain', async () => {
  const {chained, sums, both} = await page.evaluate(async ([thirty, nine]) => {
    const [blocks, lanes, both] = await Promise.all(['blocks', 'lanes', 'both'].map(name => kernelOf(name)));
    return {
      chained: await download(await blocks.runToBuffer({x: await blocks.runToBuffer({x: thirty})})),
      sums: [...await lanes.run({x: upload([1, 2, 4])})],
      both: [...await both.run({x: upload(nine, GPUBufferUsage.STORAGE)})],
    };
  }, [counting(30), counting(9)]);
  assert.deepEqual(chained, counting(30).map(value => value + 2));
  assert.deepEqual(sums, [3, 3, 4]);
  assert.deepEqual(both, counting(9).map(value => 3 * value));
});

test('a repeat ends in the given output, and leaves its input alone', async () => {
  for (const [name, fed, added] of [['odd', 'x', 3], ['even', 'x', 2500], ['many', 'i', 32]]) {
    const outcome = await page.evaluate(async ({name, fed, others}) => {
      const [kernel, start, output] = [await kernelOf(name), upload([0, 1, 2]), upload([9, 9, 9])];
      const inputs = {...Object.fromEntries(others.map(other => [other, [1, 1, 1]])), [fed]: start};
      const isSame = await kernel.runToBuffer(inputs, {}, output) === output;
      const read = [...await kernel.run(inputs)];
      kernel.dispose();
      return {isSame, read, output: await download(output), start: await download(start)};
    }, {name, fed, others: name === 'many' ? nine : []});
    const wanted = counting(3).map(value => value + added);
    assert.deepEqual(outcome, {isSame: true, read: wanted, output: wanted, start: [0, 1, 2]}, name);
  }
});

test('an empty result is an empty array or buffer', async () => {
  assert.deepEqual(await page.evaluate(async () => {
    const kernel = await kernelOf('empty');
    return [kernel.outputShape, (await kernel.run({x: []})).length, (await kernel.runToBuffer({x: upload([])})).size];
  }), [[0, 3], 0, 0]);
});

test('wrong names, sizes and buffers are refused', async () => {
  assertEach(await page.evaluate(async nine => {
    const [scale, unset, many, disposed] = await Promise.all(['scale', 'unset', 'many', 'scale'].map(name => kernelOf(name)));
    const [x, {STORAGE, COPY_SRC}] = [Array(12).fill(1), GPUBufferUsage];
    const [buffer, foreign, ones] = [upload(x), upload(x, STORAGE, await openDevice()), Object.fromEntries(nine.map(name => [name, [1, 1, 1]]))];
    disposed.dispose();
    return Promise.all([
      () => scale.run({x}, {gian: 3}),
      () => scale.run({x, y: x}),
      () => scale.run({}),
      () => scale.run({x: scale.runToBuffer({x})}),
      () => scale.run({x: [1]}),
      () => scale.run({x}, {gain: [1, 2]}),
      () => unset.run(),
      () => scale.run({x: upload([1])}),
      () => scale.run({x: upload(x, COPY_SRC)}),
      () => scale.run({x: device.createBuffer({size: 48, usage: STORAGE, mappedAtCreation: true})}),
      () => scale.run({x: foreign}),
      () => many.run({...ones, i: upload([1, 1, 1], STORAGE)}),
      () => many.runToBuffer(ones, {}, upload([1, 1, 1], STORAGE)),
      () => scale.runToBuffer({x}, {}, upload([1])),
      () => scale.runToBuffer({x}, {}, new Float32Array(12)),
      () => scale.runToBuffer({x: buffer}, {}, buffer),
      () => disposed.run({x}),
      () => scale.run({x, spare: x}, {idle: [1, 2, 3, 4]}),
    ].map(refusal));
  }, nine), [
    /no uniform is named gian; it has gain, idle$/,
    /no input is named y; it has spare, x$/,
    /x takes an array of 12 values, but got none/,
    /x takes an array of 12 values, but got Promise/,
    /x takes 12 values, not 1$/,
    /gain takes 1 numbers, not 2/,
    /has no value/,
    /x takes a GPUBuffer of 48 bytes, for 12 floats, not one of 4$/,
    /x takes a GPUBuffer with the usage STORAGE/,
    /the GPUBuffer for x is still mapped/,
    /WebGPU error: .*Device/,
    /i takes a GPUBuffer with the usages STORAGE and COPY_SRC/,
    /the output takes a GPUBuffer with the usages STORAGE and COPY_SRC/,
    /the output takes a GPUBuffer of 48 bytes/,
    /the output must be a GPUBuffer/,
    /the output cannot be the GPUBuffer that x is read from/,
    /it has been disposed/,
    /^accepted$/,
  ]);
});

test('a device that is missing or too small is refused, and `requiredLimits` gets one that will do', async () => {
  assertEach(await page.evaluate(async () => {
    const {requiredLimits} = await import('/built/huge.webgl2.webgpu.mjs');
    const devices = [null, await navigator.gpu.requestAdapter(), device, await openDevice({requiredLimits})];
    return Promise.all(devices.map(each => refusal(() => kernelOf('huge', each))));
  }), [
    /needs a GPUDevice, but got null/,
    /but got GPUAdapter/,
    /x of shape \[6000,6000\] needs a maxStorageBufferBindingSize of 144000000, but this device's is 134217728; .*requiredLimits/,
    /^accepted$/,
  ]);
});

test('a lost device is reported, whenever it is lost', async () => {
  assertEach(await page.evaluate(async () => {
    const [{createKernel}, inputs] = [await import('/built/scale.webgl2.webgpu.mjs'), {x: Array(12).fill(1)}];
    const messages = [];
    for (const call of [kernel => kernel.run(inputs), kernel => kernel.runToBuffer(inputs), (_, doomed) => createKernel(doomed)]) {
      const doomed = await openDevice();
      const kernel = await createKernel(doomed);
      doomed.destroy();
      messages.push(await refusal(() => call(kernel, doomed)), await refusal(() => call(kernel, doomed)));
    }
    const doomed = await openDevice();
    const running = (await createKernel(doomed)).run(inputs);
    doomed.destroy();
    return [...messages, await refusal(() => running)];
  }), Array(7).fill(/the WebGPU device is lost.*; create the kernel again on a new device/));
});

test('the types fit their use and catch misuse, with WebGPU\'s own or without', () => {
  fs.symlinkSync(path.join(root, 'js/node_modules'), path.join(built, 'node_modules'));
  fs.writeFileSync(path.join(built, 'use.mts'), `
    import createKernel from './scale.webgl2.webgpu.mjs';
    import * as unset from './unset.webgl2.webgpu.mjs';

    declare const device: GPUDevice;
    const kernel = await createKernel(device);
    const x: GPUBuffer = await kernel.runToBuffer({x: new Float32Array(12)});
    export const floats: Float32Array = await kernel.run({x}, {gain: 3});
    export const shape: readonly [4, 3] = kernel.outputShape;
    // @ts-expect-error
    kernel.run({});
    // @ts-expect-error
    kernel.run({x: 1});
    // @ts-expect-error
    kernel.run({x}, {gian: 3});
    // @ts-expect-error
    (await unset.createKernel(device)).run({});
  `);
  const tsc = path.join(root, 'js/node_modules/typescript/bin/tsc');
  for (const types of ['node', '@webgpu/types']) {
    const flags = ['--noEmit', '--strict', '--skipDefaultLibCheck', '--module', 'nodenext', '--types', types];
    const {status, stdout} = spawnSync(process.execPath, [tsc, ...flags, 'use.mts'], {cwd: built, encoding: 'utf8'});
    assert.equal(status, 0, stdout);
  }
});
