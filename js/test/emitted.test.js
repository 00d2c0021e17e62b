// What the modules of `--emit js` and `--emit tfjs` do when they are misused, or their context is.
import assert from 'node:assert/strict';
import {spawnSync} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {after, before, test} from 'node:test';
import {glc, loadTensorFlow, openPage, root, scratchFolder} from './support.js';

/* global contextOf, kernelOf, refusal */

const copy = shape => ({variableNames: ['x'], outputShape: shape, userCode: 'void main() { setOutput(getXAtOutCoords()); }'});
const programs = {
  scale: {
    variableNames: ['x', 'spare'],
    outputShape: [4, 3],
    customUniforms: [{name: 'gain', type: 'float'}, {name: 'idle', type: 'ivec2', arrayIndex: 2}],
    uniforms: {gain: 2, idle: [0, 0, 0, 0]},
    userCode: 'void main() { setOutput(gain * getXAtOutCoords()); }',
  },
  unset: {variableNames: [], outputShape: [1], customUniforms: [{name: 'level', type: 'float'}], userCode: 'void main() { setOutput(level); }'},
  lit: {
    variableNames: [],
    outputShape: [1],
    uniforms: {light: [1, 2]},
    userCode: 'struct Light { float a; float b; }; uniform Light light; void main() { setOutput(light.a + light.b); }',
  },
  fragment: {variableNames: [], outputShape: [2, 2], userCode: 'void main() { setOutput(gl_FragCoord.z + float(gl_FrontFacing)); }'},
  image: copy([1, 96, 96, 3]),
  packed: {...copy([1, 200, 96, 3]), packedInputs: true, packedOutput: true},
  direct: {...copy([1, 96, 96, 3]), userCode: 'void main() { setOutput(gl_FragCoord.x); }'},
  huge: copy([3000, 3000]),
};
const built = scratchFolder();
let page, close;

before(async () => {
  const sources = scratchFolder();
  for (const [name, program] of Object.entries(programs)) {
    fs.writeFileSync(path.join(sources, `${name}.json`), JSON.stringify({...program, targets: ['webgl1', 'webgl2']}));
  }
  glc('build', sources, '-o', built, '--emit=js');
  glc('build', ...['scale', 'unset'].map(name => path.join(sources, `${name}.json`)), '-o', built, '--emit=tfjs');
  ({page, close} = await openPage(built));
  await page.evaluate(() => {
    /** With `side`, a context that reports that limit and holds textures to it. */
    window.contextOf = (target = 'webgl2', side = undefined) => {
      const gl = document.createElement('canvas').getContext(target === 'webgl1' ? 'webgl' : target);
      const [getParameter, texImage2D] = [gl.getParameter.bind(gl), gl.texImage2D.bind(gl)];
      return !side ? gl : Object.assign(gl, {
        getParameter: name => (name === gl.MAX_TEXTURE_SIZE ? side : getParameter(name)),
        texImage2D: (...all) => texImage2D(...all.with(1, Math.max(all[3], all[4]) > side ? -1 : 0)),
      });
    };
    window.kernelOf = async (name, gl, target = 'webgl2') => (await import(`/built/${name}.${target}.mjs`)).createKernel(gl);
    window.refusal = work => Promise.resolve().then(work).then(() => 'accepted', error => error.message);
  });
});
after(() => close?.());

function assertEach(messages, patterns) {
  assert.equal(messages.length, patterns.length);
  patterns.forEach((pattern, at) => assert.match(messages[at], pattern));
}

test('--emit js refuses unknown names, but not those that the code leaves unread', async () => {
  assertEach(await page.evaluate(async () => {
    const [gl, x] = [contextOf(), Array(12).fill(1)];
    const [scale, lit] = [await kernelOf('scale', gl), await kernelOf('lit', gl)];
    return Promise.all([
      () => scale.run({x}, {gian: 3}),
      () => scale.run({x, y: x}),
      () => scale.run({}),
      () => scale.run({x}, new Map([['gain', 3]])),
      () => scale.run({x, spare: x}, {idle: [1, 2, 3, 4]}),
      () => lit.run({}, {light: [3, 4]}),
      () => lit.run({}, {'light.a': 3}),
    ].map(refusal));
  }), [
    /no uniform is named gian; it has gain, idle$/,
    /no input is named y; it has spare, x$/,
    /x takes an array of 12 values, but got none/,
    /uniforms go by name in a plain object/,
    /^accepted$/,
    /no uniform is named light; it has light.a, light.b$/,
    /^accepted$/,
  ]);
});

test('--emit js says that a context is missing or of the wrong kind', async () => {
  assertEach(await page.evaluate(() => {
    const canvas = document.createElement('canvas');
    return Promise.all([null, canvas, canvas.getContext('2d'), contextOf('webgl1')].map(gl => refusal(() => kernelOf('scale', gl))));
  }), [/needs a WebGL 2 context, but got null/, /but got HTMLCanvasElement/, /but got CanvasRenderingContext2D/, /--target webgl1/]);
});

for (const target of ['webgl2', 'webgl1']) {
  test(`--emit js says that a context is lost, or has been restored, in ${target}`, async () => {
    assertEach(await page.evaluate(async target => {
      const [gl, inputs] = [contextOf(target), {x: Array(12).fill(1)}];
      const [kernel, control] = [await kernelOf('scale', gl, target), gl.getExtension('WEBGL_lose_context')];
      const create = () => kernelOf('scale', gl, target).then(fresh => fresh.run(inputs));
      gl.canvas.addEventListener('webglcontextlost', event => {
        event.preventDefault();
        setTimeout(() => control.restoreContext());
      });
      const restored = new Promise(resolve => gl.canvas.addEventListener('webglcontextrestored', resolve));
      const {createKernel} = await import(`/built/scale.${target}.mjs`);
      gl.drawArrays = () => control.loseContext();
      const whileLost = await Promise.all([() => kernel.run(inputs), () => kernel.run(inputs), () => createKernel(gl)].map(refusal));
      delete gl.drawArrays;
      await restored;
      return [...whileLost, await refusal(() => kernel.run(inputs)), await refusal(create)];
    }, target), [/context is lost/, /context is lost/, /context is lost/, /lost and restored; create the kernel again/, /^accepted$/]);
  });

  test(`--emit js is not misled by what others set on a context of ${target}`, async () => {
    const {plain, meddled} = await page.evaluate(async target => {
      const using = (name, work) => gl => work(gl.getExtension(name), gl);
      const either = {
        origin: using('EXT_clip_control', clip => clip.clipControlEXT(clip.UPPER_LEFT_EXT, clip.ZERO_TO_ONE_EXT)),
        lines: using('WEBGL_polygon_mode', (mode, gl) => mode.polygonModeWEBGL(gl.FRONT_AND_BACK, mode.LINE_WEBGL)),
        clamp: using('EXT_depth_clamp', (clamp, gl) => gl.enable(clamp.DEPTH_CLAMP_EXT)),
        depth: gl => [gl.depthRange(0.1, 0.2), gl.enable(gl.POLYGON_OFFSET_FILL), gl.polygonOffset(9, 99999)],
        faces: gl => [gl.frontFace(gl.CW), gl.enable(gl.CULL_FACE), gl.cullFace(gl.FRONT_AND_BACK)],
        coverage: gl => [gl.enable(gl.SAMPLE_COVERAGE), gl.sampleCoverage(0, false), gl.enable(gl.SAMPLE_ALPHA_TO_COVERAGE)],
        stencil: gl => [gl.enable(gl.STENCIL_TEST), gl.stencilMaskSeparate(gl.FRONT, 1)],
        upload: gl => [gl.UNPACK_FLIP_Y_WEBGL, gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL].forEach(name => gl.pixelStorei(name, true)),
        attribute: gl => gl.enableVertexAttribArray(3),
        error: gl => gl.enable(0),
      };
      const divide = using('ANGLE_instanced_arrays', instanced => instanced.vertexAttribDivisorANGLE(0, 1));
      const own = target === 'webgl1' ? {
        divide,
        bare(gl) {
          const getExtension = gl.getExtension.bind(gl);
          gl.getExtension = name => (name === 'OES_vertex_array_object' ? null : getExtension(name));
          [divide, either.attribute].forEach(meddle => meddle(gl));
        },
      } : {
        divide: gl => gl.vertexAttribDivisor(0, 1),
        discard: gl => gl.enable(gl.RASTERIZER_DISCARD),
        sampler: gl => gl.bindSampler(0, gl.createSampler()),
        rows: gl => [gl.PACK_ROW_LENGTH, gl.UNPACK_ROW_LENGTH, gl.PACK_SKIP_ROWS].forEach(name => gl.pixelStorei(name, 9)),
        buffers: gl => [gl.PIXEL_PACK_BUFFER, gl.PIXEL_UNPACK_BUFFER].forEach(kind => gl.bindBuffer(kind, gl.createBuffer())),
        planes: using('WEBGL_clip_cull_distance', (planes, gl) => gl.enable(planes.CLIP_DISTANCE0_WEBGL)),
        indexed: using('OES_draw_buffers_indexed', (each, gl) => [each.enableiOES(gl.BLEND, 0), each.colorMaskiOES(0, false, false, false, false)]),
        feedback(gl) {
          if (gl.getParameter(gl.TRANSFORM_FEEDBACK_ACTIVE)) gl.endTransformFeedback();
          const program = gl.createProgram();
          for (const kind of [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER]) {
            const shader = gl.createShader(kind);
            gl.shaderSource(shader, `void main() { ${kind === gl.VERTEX_SHADER ? 'gl_Position' : 'gl_FragColor'} = vec4(0); }`);
            gl.compileShader(shader);
            gl.attachShader(program, shader);
          }
          gl.transformFeedbackVaryings(program, ['gl_Position'], gl.SEPARATE_ATTRIBS);
          gl.linkProgram(program);
          gl.useProgram(program);
          gl.bindBufferBase(gl.TRANSFORM_FEEDBACK_BUFFER, 0, gl.createBuffer());
          gl.beginTransformFeedback(gl.POINTS);
          if (!gl.getParameter(gl.TRANSFORM_FEEDBACK_ACTIVE)) throw new Error('transform feedback did not begin');
        },
      };
      async function results(meddle) {
        const [gl, values] = [contextOf(target), []];
        for (const [name, inputs] of [['scale', {x: Array.from({length: 12}, (_, at) => at)}], ['fragment', {}]]) {
          meddle(gl);
          const kernel = await kernelOf(name, gl, target);
          meddle(gl);
          values.push(...kernel.run(inputs));
        }
        gl.getExtension('WEBGL_lose_context').loseContext();
        return values;
      }
      const meddled = [];
      for (const [name, meddle] of Object.entries({...either, ...own})) meddled.push([name, await results(meddle).catch(String)]);
      return {plain: await results(() => {}), meddled};
    }, target);
    assert.deepEqual(plain.slice(0, 12), Array.from({length: 12}, (_, at) => 2 * at));
    assert.deepEqual(Object.fromEntries(meddled), Object.fromEntries(meddled.map(([name]) => [name, plain])));
  });

  test(`--emit js lays tensors out anew for smaller textures in ${target}`, async () => {
    const wrong = await page.evaluate(async target => {
      const wrong = [];
      for (const side of [undefined, 4096, 2048]) {
        const gl = contextOf(target, side);
        for (const [name, length] of [['image', 96 * 96 * 3], ['packed', 200 * 96 * 3]]) {
          const x = Float32Array.from({length}, (_, at) => at);
          const values = (await kernelOf(name, gl, target)).run({x});
          wrong.push(x.filter((value, at) => value !== values[at]).length);
        }
      }
      return wrong;
    }, target);
    assert.deepEqual(wrong, Array(6).fill(0));
  });
}

test('--emit js says what to do about a texture that it cannot lay out anew', async () => {
  assertEach(await page.evaluate(() => Promise.all(['direct', 'huge'].map(name => refusal(() => kernelOf(name, contextOf('webgl2', 2048)))))), [
    /\[1,96,96,3\] needs a texture of 3x9216, .* 2048; build with `--max-texture-size 2048`, or with a `--profile`/,
    /3000x3000, .* split or pack the tensor/,
  ]);
});

test('--emit tfjs checks shapes, names and uniforms', async () => {
  await loadTensorFlow(page, 2);
  const {values, messages} = await page.evaluate(async () => {
    const [{run, checkInputs}, unset] = await Promise.all(['scale', 'unset'].map(name => import(`/built/${name}.webgl2.tfjs.mjs`)));
    const x = tf.ones([4, 3]);
    const results = [run(tf, {x, spare: x}), run(tf, {x, spare: x}, {gain: 5}), unset.run(tf, {}, {level: [7]})];
    const messages = await Promise.all([
      () => run(tf, {x: tf.ones([3, 4]), spare: x}),
      () => run(tf, {x}),
      () => run(tf, {x, spare: x, y: x}),
      () => run(tf, {x, spare: x}, {gian: 5}),
      () => run(tf, {x, spare: x}, {idle: [1, 2]}),
      () => unset.run(tf),
      () => checkInputs([x]),
    ].map(refusal));
    return {values: results.map(tensor => tensor.dataSync()[0]), messages};
  });
  assert.deepEqual(values, [2, 5, 7]);
  assertEach(messages, [
    /x takes a tensor of shape \[4,3\], not \[3,4\]/,
    /spare takes a tensor of shape \[4,3\], but got none/,
    /no input is named y/,
    /no uniform is named gian; it has gain, idle/,
    /idle takes 4 numbers, not 2/,
    /level has no value/,
    /takes the tensors \[x,spare\], but got 1/,
  ]);
});

test('the types of both modules fit their use, and catch misuse', () => {
  fs.symlinkSync(path.join(root, 'js/node_modules'), path.join(built, 'node_modules'));
  fs.writeFileSync(path.join(built, 'use.mts'), `
    import * as tf from '@tensorflow/tfjs-core';
    import type {MathBackendWebGL} from '@tensorflow/tfjs-backend-webgl';
    import createKernel from './scale.webgl2.mjs';
    import program, {checkInputs, outputDtype, run, uniformValues} from './scale.webgl2.tfjs.mjs';
    import * as unset from './unset.webgl2.tfjs.mjs';

    createKernel(document.createElement('canvas').getContext('webgl2'));
    const x = tf.ones([4, 3]);
    checkInputs([x, x]);
    (tf.backend() as MathBackendWebGL).compileAndRun(program, [x, x], outputDtype, uniformValues);
    export const result: tf.Tensor = run(tf, {x, spare: x}, {gain: 3});
    // @ts-expect-error
    run(tf, {x});
    // @ts-expect-error
    run(tf, {x, spare: x}, {gian: 3});
    // @ts-expect-error
    unset.run(tf, {});
  `);
  const tsc = path.join(root, 'js/node_modules/typescript/bin/tsc');
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
  const {status, stdout} = spawnSync(process.execPath, [tsc, ...flags, 'use.mts'], {cwd: built, encoding: 'utf8'});
  assert.equal(status, 0, stdout);
});
