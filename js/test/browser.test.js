import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {after, before, describe, test} from 'node:test';
import {UPGRADE, descendants, folderOf, get, liveProcesses, standIn, start, until} from './browser-support.js';
import {glc, openPage, root, scratchFolder} from './support.js';

const JSON_LINES = '--format=json';
const constant = value => ({outputShape: [2], userCode: `void main() { setOutput(${value}.0); }`, expected: {fill: value}});
const ENDLESS = {
  outputShape: [1], uniforms: {limit: 2}, expected: {fill: 0},
  userCode: 'uniform float limit; void main() { float x = 0.0; while (x < limit) x = fract(x + 0.3); setOutput(x); }',
};

const fileOf = program => path.join(folderOf({p: program}), 'p.json');
const errorsOf = ({objects}) => objects.filter(({severity}) => severity === 'error');
const passesOf = ({objects}) => objects.filter(({status}) => status === 'passed');

async function assertStatus(run, status) {
  assert.equal(await run.ended, status, run.lines.filter(line => !line.includes('"status":"passed"')).join('\n'));
}

/** Chromium on SwiftShader, so that an endless loop holds up no real GPU. */
function softwareChromium() {
  const file = path.join(scratchFolder(), 'chromium');
  fs.writeFileSync(file, `#!/bin/sh\nexec '${process.env.CHROMIUM ?? 'chromium'}' --use-angle=swiftshader "$@"\n`, {mode: 0o755});
  return `--browser=${file}`;
}

/** Tests a kernel, one that never ends, and another. It returns once the second is keeping the GPU process busy. */
async function startStuck(context) {
  const run = start(context, 'test', folderOf({a: constant(1), b: ENDLESS, c: constant(3)}), softwareChromium(), '-j1', '--timeout=100', JSON_LINES);
  const gpu = () => descendants(run.child.pid).find(({command}) => command.includes('--type=gpu-process'));
  await until(() => passesOf(run).length > 0);
  const {ticks} = gpu();
  await until(() => gpu().ticks > ticks + 50);
  return {...run, gpu: gpu(), family: descendants(run.child.pid)};
}

function leftBy({temporary}, family) {
  const isLeft = ({id, command}) => command.includes(temporary) || family.some(member => member.id === id);
  return [...liveProcesses().filter(isLeft).map(({command}) => command), ...fs.readdirSync(temporary)];
}

describe('a browser that glc starts', () => {
  test('passes the example programs on both targets, and leaves nothing behind', async context => {
    const run = start(context, 'test', 'programs', 'tests/programs', '--browser=chromium', JSON_LINES);
    await until(() => passesOf(run).length > 0 || run.child.exitCode !== null);
    const family = descendants(run.child.pid);
    await assertStatus(run, 0);
    assert.deepEqual(new Set(passesOf(run).map(({target}) => target)), new Set(['webgl1', 'webgl2']));
    assert.deepEqual(passesOf(run).filter(({renderer}) => !/ on /.test(renderer)), []);
    assert.ok(family.some(({command}) => command.includes('--headless')));
    assert.deepEqual(leftBy(run, family), []);
  });

  test('runs kernels on WebGPU', async context => {
    const files = ['matmul', 'matmul_packed', 'polynomial', 'life', 'softmax'].map(name => `programs/${name}.json`);
    const own = ['many_inputs', 'own_uniforms', 'repeat_repacks'].map(name => `tests/programs/${name}.json`);
    const run = start(context, 'test', ...files, ...own, '--engine=compute', '--target=webgl2', '--browser=chromium', JSON_LINES);
    await assertStatus(run, 0);
    assert.ok(passesOf(run).length >= files.length + own.length);
    assert.deepEqual(passesOf(run).filter(({renderer}) => !/ on /.test(renderer)), []);
  });

  test('gives a profile that loads', async context => {
    const file = path.join(scratchFolder(), 'chromium.json');
    const run = start(context, 'info', '--browser=chromium', `--save-profile=${file}`, JSON_LINES);
    await assertStatus(run, 0);
    const [saved, told] = [JSON.parse(fs.readFileSync(file, 'utf8')), run.objects.find(({renderer}) => renderer)];
    assert.equal(saved.maxTextureSize, Math.min(told.maxTextureSize, 16384));
    assert.equal(saved.webgl2.maxUniformVectors, told.maxUniformVectors);
    assert.match(glc('test', path.join(root, 'programs/matmul.json'), `--profile=${file}`, JSON_LINES), /"failed":0/);
  });

  for (const [what, victim, cause] of [
    ['it is killed', ({family}) => family.find(({command}) => command.includes('--headless')), /connection .* was lost/],
    ['its GPU process is killed', ({gpu}) => gpu, /context was lost/],
  ]) {
    test(`fails one run when ${what}, and the batch goes on`, async context => {
      const run = await startStuck(context);
      process.kill(victim(run).id, 'SIGKILL');
      await assertStatus(run, 3);
      assert.deepEqual(passesOf(run).map(({name}) => name), ['a', 'c']);
      assert.equal(errorsOf(run).length, 1);
      assert.match(errorsOf(run)[0].message, cause);
      assert.deepEqual(leftBy(run, run.family), []);
    });
  }

  test('is replaced after a timeout', async context => {
    const run = start(context, 'test', folderOf({a: ENDLESS, b: constant(2)}), softwareChromium(), '-j1', '--timeout=4', JSON_LINES);
    await assertStatus(run, 3);
    assert.deepEqual(errorsOf(run).map(({code}) => code), ['timeout']);
    assert.deepEqual(passesOf(run).map(({name}) => name), ['b']);
  });

  test('leaves nothing behind after Ctrl-C', async context => {
    const run = await startStuck(context);
    assert.notDeepEqual(fs.readdirSync(run.temporary), []);
    run.child.kill('SIGINT');
    assert.notEqual(await run.ended, 0);
    await until(() => leftBy(run, run.family).length === 0);
  });

  test('is named when it is missing', async context => {
    const run = start(context, 'run', fileOf(constant(1)), `--browser=${path.join(scratchFolder(), 'absent')}`, JSON_LINES);
    await assertStatus(run, 3);
    assert.match(errorsOf(run)[0].message, /absent` was not found/);
  });
});

describe('--browser remote', () => {
  let opened;
  before(async () => opened = await openPage(scratchFolder()));
  after(() => opened.close());

  /** Opens the run's page at a phone's size. `prepare` runs in it first. */
  async function visit(context, run, prepare = () => {}) {
    const page = await opened.page.context().browser().newPage({viewport: {width: 390, height: 844}});
    context.after(() => page.close());
    await page.addInitScript(prepare);
    await page.goto(await run.address());
    return page;
  }

  const shows = (page, selector, text) => page.locator(selector, {hasText: text}).waitFor();

  function save(file, program) {
    fs.writeFileSync(`${file}.swap`, JSON.stringify(program));
    fs.renameSync(`${file}.swap`, file);
  }

  test('stays connected across --watch, until another tab takes over', async context => {
    const file = fileOf(constant(1));
    const run = start(context, 'run', file, '--watch', '--browser=remote', JSON_LINES);
    const gives = value => until(() => run.objects.some(({data}) => data?.[0] === value));
    const page = await visit(context, run, () => {
      window.sockets = 0;
      window.WebSocket = new Proxy(WebSocket, {construct: (Socket, args) => (window.sockets++, new Socket(...args))});
    });
    await gives(1);
    for (const value of [2, 3]) {
      save(file, constant(value));
      await gives(value);
    }
    await shows(page, '#progress', '3 runs');
    assert.equal(await page.evaluate(() => window.sockets), 1);

    const second = await visit(context, run);
    await shows(second, '#state', 'Connected');
    save(file, constant(4));
    await gives(4);
    await shows(page, '#state', 'Another tab took over');
    await shows(second, '#progress', /^1 run$/);
    assert.deepEqual(errorsOf(run), []);
  });

  test('shows results as text and the picture upright, within the width of a phone', async context => {
    const name = `<img src=x>${'w'.repeat(80)}`;
    const fragmentCode = 'void main() { gl_FragColor = gl_FragCoord.y > 1.0 ? vec4(1, 0, 0, 1) : vec4(0, 0, 1, 1); }';
    const folder = folderOf({[name]: {...constant(1), expected: {fill: 2}}, flag: {fragmentCode, size: [1, 2], expected: {data: [1, 0, 0, 1, 0, 0, 1, 1]}}});
    const run = start(context, 'test', folder, '--browser=remote', JSON_LINES);
    const page = await visit(context, run);
    await assertStatus(run, 1);
    await shows(page, '#state', 'glc has finished');
    await shows(page, '#tally', '1 passed, 1 failed');
    assert.ok((await page.textContent('#failures')).includes(name));
    assert.match(await page.textContent('#devices'), /SwiftShader/);
    assert.deepEqual(await page.evaluate(() => ({
      images: document.images.length,
      width: document.documentElement.scrollWidth,
      pixels: [...document.querySelector('canvas').getContext('2d').getImageData(0, 0, 1, 2).data],
    })), {images: 0, width: 390, pixels: [255, 0, 0, 255, 0, 0, 255, 255]});
  });

  test('samples one texture in two ways, as the reference engine does', async context => {
    const fragmentCode = `precision highp float; uniform highp sampler2D sharp, soft; varying vec2 uv;
      void main() { gl_FragColor = vec4(texture2D(sharp, 2.0 * uv).r, texture2D(soft, 2.0 * uv).r, texture2D(soft, uv, 9.0).r, 1.0); }`;
    const samplers = {sharp: {filter: 'nearest', wrap: 'repeat'}, soft: {filter: 'linear', wrap: 'mirror', mipmaps: true}};
    const passes = [
      {name: 'source', fragmentCode: 'varying highp vec2 uv; void main() { gl_FragColor = vec4(uv.x * uv.y); }', size: [2, 2], outputFormat: 'rgba32f'},
      {name: 'both', fragmentCode, samplers, bind: {sharp: 'source', soft: 'source'}, outputFormat: 'rgba32f'},
    ];
    const program = {targets: ['webgl2', 'webgl1'], size: [8, 8], passes};
    const {data} = JSON.parse(glc('run', fileOf(program), '--gpu=reference', JSON_LINES));
    const run = start(context, 'test', fileOf({...program, expected: {data, atol: 0.01}}), '--browser=remote', JSON_LINES);
    await visit(context, run);
    await assertStatus(run, 0);
    assert.equal(passesOf(run).length, 2);
  });

  test("draws a vertex shader's triangles, with integer attributes and matrix uniforms", async context => {
    const thrice = value => [value, value, value];
    const file = fileOf({
      vertexCode: `#version 300 es
        in vec2 corner; in ivec3 signed; in uint whole; uniform mat2x3 columns; flat out vec3 sum;
        void main() { sum = vec3(signed) + float(whole) + columns[1]; gl_Position = vec4(corner, 0, 1); }`,
      fragmentCode: `#version 300 es
        precision highp float; flat in vec3 sum; uniform bvec2 flags; out vec4 color;
        void main() { color = vec4(sum, flags.y); }`,
      attributes: {corner: [[-1, -2], [0, 0], [-1, 2]], signed: thrice([1, -2, 3]), whole: thrice([7])},
      uniforms: {columns: [1, 2, 3, 4, 5, 6], flags: [false, true]},
      size: [2, 1], outputFormat: 'rgba16f', expected: {data: [12, 10, 16, 1, 0, 0, 0, 0]},
    });
    const run = start(context, 'test', file, '--browser=remote', JSON_LINES);
    await visit(context, run);
    await assertStatus(run, 0);
    assert.match(passesOf(run)[0].renderer, /SwiftShader/);
  });

  test("puts the browser's log on the user's line", async context => {
    const file = path.join(scratchFolder(), 'p.frag');
    fs.writeFileSync(file, 'precision highp float;\nvoid main() {\n  gl_FragColor = vec4(0.625);\n}\n');
    const run = start(context, 'check', file, '--driver', '--target=webgl1', '--browser=remote', JSON_LINES);
    await visit(context, run, () => {
      const {shaderSource} = WebGLRenderingContext.prototype;
      WebGLRenderingContext.prototype.shaderSource = function (shader, text) {
        shaderSource.call(this, shader, text.replace('0.625', 'unheardOf'));
      };
    });
    assert.notEqual(await run.ended, 0);
    assert.deepEqual([errorsOf(run)[0].code, errorsOf(run)[0].line], ['driver-rejected', 3]);
    assert.match(errorsOf(run)[0].message, /unheardOf/);
  });

  test('gives no number from a lost context, and goes on with a new one', async context => {
    // Zeros are also what a lost context reads back.
    const lost = {...constant(0), userCode: 'uniform float doom; void main() { setOutput(doom); }', uniforms: {doom: 0}};
    const run = start(context, 'test', folderOf({a: lost, b: constant(2)}), '--browser=remote', '-j1', JSON_LINES);
    await visit(context, run, () => {
      const {getUniformLocation} = WebGL2RenderingContext.prototype;
      WebGL2RenderingContext.prototype.getUniformLocation = function (program, name) {
        if (name === 'doom') this.getExtension('WEBGL_lose_context').loseContext();
        return getUniformLocation.call(this, program, name);
      };
    });
    await assertStatus(run, 3);
    assert.match(errorsOf(run)[0].message, /context was lost/);
    assert.deepEqual(passesOf(run).map(({name}) => name), ['b']);
  });

  test('connects again after a drop, and the batch goes on', async context => {
    const run = start(context, 'test', folderOf({a: constant(1), b: constant(2)}), '--browser=remote', '-j1', JSON_LINES);
    await visit(context, run, () => {
      const {send} = WebSocket.prototype;
      let replies = 0;
      // The first reply describes the device.
      WebSocket.prototype.send = function (reply) {
        return ++replies === 2 ? this.close(3000) : send.call(this, reply);
      };
    });
    await assertStatus(run, 3);
    assert.match(errorsOf(run)[0].message, /connection .* was lost/);
    assert.deepEqual(passesOf(run).map(({name}) => name), ['b']);
  });

  const filtered = {fragmentCode: 'uniform sampler2D x; void main() { gl_FragColor = texture2D(x, vec2(0.5)); }', size: [1, 1], inputs: {x: [[0.25, 0.5]]}};
  for (const [what, program, flags, prepare, cause] of [
    ['no WebGL', constant(1), [], () => HTMLCanvasElement.prototype.getContext = () => null, /no WebGL 2 context/],
    ['plain HTTP', constant(1), ['--engine=compute'], () => Object.defineProperty(window, 'isSecureContext', {value: false}), /plain HTTP has no WebGPU/],
    ['a lost WebGPU device', constant(0), ['--engine=compute'], () => {
      window.GPUDevice.prototype.createBindGroup = new Proxy(window.GPUDevice.prototype.createBindGroup, {
        apply: (create, device, args) => (device.destroy(), create.apply(device, args)),
      });
    }, /device was lost/],
    ['a missing extension', filtered, ['--target=webgl2'], () => {
      const {getExtension} = WebGL2RenderingContext.prototype;
      WebGL2RenderingContext.prototype.getExtension = function (name) {
        return name === 'OES_texture_float_linear' ? null : getExtension.call(this, name);
      };
    }, /OES_texture_float_linear is missing/],
  ]) {
    test(`gives the cause and no number for ${what}`, async context => {
      const run = start(context, 'run', fileOf(program), ...flags, '--browser=remote', JSON_LINES);
      await visit(context, run, prepare);
      await assertStatus(run, 3);
      assert.match(errorsOf(run)[0].message, cause);
      assert.ok(!run.objects.some(({data}) => data));
    });
  }
});

describe('the server', () => {
  const TIMES = {answer: {compile: 0, link: 0, upload: 0, download: 0, timed: null}};
  const DEVICE = {
    browser: 'Stand-in 1', renderer: 'none', vendor: '', version: '', software: true, extensions: [],
    maxTextureSize: 16384, maxSamplers: 16, maxUniformVectors: 1024, maxVaryingVectors: 30, maxInt: 2 ** 31 - 1,
    compute: false, maxBuffers: 0, maxBufferBytes: 0, maxWorkgroups: 0, maxInvocations: 0, timerQueries: false,
    floatRendering: true, halfFloatRendering: true, floatDownload: true, fences: true, cutsLoops: false,
  };

  /** Runs a kernel of two ones on a stand-in whose reply to the download is `download`. */
  async function runOn(context, download, device = DEVICE, ...flags) {
    const run = start(context, 'run', fileOf(constant(1)), '--browser=remote', ...flags);
    await standIn(await run.address(), ({op}) => ({describe: [{answer: device}], finish: [TIMES], download})[op]);
    return run;
  }

  test('serves only its page, to its own origin, behind the token', async context => {
    const run = start(context, 'run', fileOf(constant(1)), '--browser=remote', JSON_LINES);
    const address = await run.address();
    const {hostname, port, origin, pathname: base} = new URL(address);
    const wrong = base.replace(/.(?=\/$)/, last => (last === '0' ? '1' : '0'));
    const foreign = `stranger.example:${port}`;
    assert.equal(hostname, '127.0.0.1');
    assert.match(base, /^\/[0-9a-f]{32}\/$/);
    assert.match((await get(address, base)).headers['content-security-policy'], /default-src 'self'/);
    for (const [target, headers, status] of [
      [`${base}page/main.js`, {}, 200],
      ['/', {}, 403],
      ['/page/main.js', {}, 403],
      [wrong, {}, 403],
      [`${base.slice(0, -2)}/`, {}, 403],
      [`${wrong}socket`, {...UPGRADE, origin}, 403],
      [base, {origin: `http://${foreign}`}, 403],
      [`${base}socket`, {...UPGRADE, origin: `http://${foreign}`}, 403],
      [`${base}socket`, {...UPGRADE, origin: 'null'}, 403],
      [`${base}socket`, UPGRADE, 403],
      [base, {host: foreign}, 403],
      [`${base}socket`, {...UPGRADE, host: foreign, origin: `http://${foreign}`}, 403],
      ...['runtime.js', 'Cargo.toml', '../Cargo.toml', 'page/../gl.js', '%2e%2e/Cargo.toml', path.join(root, 'Cargo.toml')].map(name => [base + name, {}, 404]),
    ]) {
      assert.equal((await get(address, target, headers)).status, status, `${target} with ${JSON.stringify(headers)}`);
    }
    await standIn(address, ({op}) => (op === 'describe' ? [{answer: DEVICE}] : [TIMES, op === 'download' ? [1, 1] : []]));
    await assertStatus(run, 0);
    assert.deepEqual(run.objects.find(({data}) => data).data, [1, 1]);
  });

  for (const [what, download, cause] of [
    ['an oversized reply', [TIMES, new Float32Array(1 << 20).fill(1)], /larger than what was asked for/],
    ['a reply with too few floats', [TIMES, [1]], /4 bytes for 2 floats/],
    ['a reply of another form', [{answer: 'yes'}, [1, 1]], /no answer to the question/],
  ]) {
    test(`refuses ${what}`, async context => {
      const run = await runOn(context, download, DEVICE, JSON_LINES);
      await assertStatus(run, 3);
      assert.match(errorsOf(run)[0].message, cause);
      assert.ok(!run.objects.some(({data}) => data));
    });
  }

  test('keeps the escapes in names and logs from the terminal', async context => {
    const marked = name => `${name}\x1b]0;title\x07\x1b[2J\x9b2J`;
    const device = {...DEVICE, browser: marked('BROWSER'), renderer: marked('RENDERER'), vendor: marked('VENDOR'), extensions: [marked('EXTENSION')]};
    const info = start(context, 'info', '--browser=remote', '--color=always');
    await standIn(await info.address(), ({op}) => [op === 'describe' ? {answer: device} : TIMES]);
    const failures = [{kind: 'error'}, {kind: 'rejected', program: 0, part: 'fragment'}].map(failure => ({...failure, message: marked('LOG')}));
    const runs = await Promise.all(failures.map(failure => runOn(context, [{failure}], device, '--color=always')));
    for (const [run, word] of [[info, 'RENDERER'], ...runs.map(run => [run, 'LOG'])]) {
      await run.ended;
      const printed = run.lines.join('\n');
      assert.ok(printed.includes(word), printed);
      assert.deepEqual(['\x1b]', '\x07', '\x1b[2J', '\x9b'].filter(escape => printed.includes(escape)), []);
    }
  });
});
