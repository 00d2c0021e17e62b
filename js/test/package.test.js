// The sample project, with the packed tarball installed. Its other packages are links into js/node_modules.
import assert from 'node:assert/strict';
import {spawnSync} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {before, test} from 'node:test';
import {buildSync} from 'esbuild';
import {wrapper} from './processes.js';
import {openPage, root, scratchFolder} from './support.js';

const modules = path.join(root, 'js/node_modules');
const sample = path.join(root, 'js/test/sample');
const manifest = JSON.parse(fs.readFileSync(path.join(root, 'js/package.json')));
const project = scratchFolder();
const [packed, platform] = [scratchFolder(), `${process.platform}-${process.arch}`];
const tarballOf = name => path.join(packed, `${name}-${manifest.version}.tgz`);
const [tarball, platformPackage] = [tarballOf('glc-toolchain'), `glc-toolchain-${platform}`];

/** With nothing from this test run, so that the package must find its own binary. */
function succeed(cwd, command, ...args) {
  const env = {...process.env, GLC_BINARY: undefined, NODE_PATH: undefined, NODE_TEST_CONTEXT: undefined, NO_COLOR: '1'};
  const {status, stdout, stderr} = spawnSync(command, args, {cwd, env, encoding: 'utf8'});
  assert.equal(status, 0, stdout + stderr);
  return stdout + stderr;
}
const tool = (name, ...args) => succeed(project, path.join(modules, '.bin', name), ...args);

before(() => {
  // A script stands in for the binary, which is slow to compress.
  const release = scratchFolder();
  fs.cpSync(wrapper(), path.join(release, 'glc'));
  fs.writeFileSync(path.join(release, 'THIRD-PARTY-LICENSES'), '');
  succeed(root, process.execPath, 'js/scripts/pack.js', packed, `${platform}=${release}`);
  fs.cpSync(sample, project, {recursive: true});
  for (const name of ['glc-toolchain', platformPackage]) {
    const installed = path.join(project, 'node_modules', name);
    fs.mkdirSync(installed, {recursive: true});
    succeed(installed, 'tar', '-xzf', tarballOf(name), '--strip-components=1');
  }
  for (const name of [...Object.keys(manifest.dependencies), '@tensorflow', '@types', 'ts-jest']) {
    fs.symlinkSync(path.join(modules, name), path.join(project, 'node_modules', name));
  }
});

test('the sample passes under Vitest', () => {
  assert.match(tool('vitest', 'run'), /Tests +6 passed/);
});

test('the sample passes under Jest, which then exits', () => {
  const output = tool('jest', '--cacheDirectory', scratchFolder());
  assert.match(output, /Tests: +6 passed/);
  assert.doesNotMatch(output, /did not exit|console\.warn/);
});

test('the sample gives the same values in Chromium', async context => {
  const built = scratchFolder();
  buildSync({entryPoints: [path.join(sample, 'src/index.ts')], bundle: true, format: 'esm', outdir: built});
  const {page, close} = await openPage(built);
  context.after(close);
  const values = await page.evaluate(async () => {
    const {demo} = await import('/built/index.js');
    globalThis._tfengine.ENV.setFlags({WEBGL_CPU_FORWARD: false, SOFTWARE_WEBGL_ENABLED: true});
    return demo();
  });
  assert.deepEqual(values, JSON.parse(fs.readFileSync(path.join(sample, 'test/demo.json'))));
});

test('TypeScript finds the types under node10 and node16', () => {
  tool('tsc', '--noEmit');
  const code = `
    import {run} from 'glc-toolchain';
    import {testShapes} from 'glc-toolchain/shapes';
    // @ts-expect-error
    run({}, {target: 'webgl3'}).then(() => testShapes(() => ({})));`;
  const files = ['typed.mts', 'typed.cts'];
  for (const file of files) fs.writeFileSync(path.join(project, file), code);
  tool('tsc', '--noEmit', '--strict', '--module', 'node16', '--types', 'node', ...files);
  for (const file of files) fs.rmSync(path.join(project, file));
});

test('a platform with no binary is named', () => {
  for (const [arch, cause] of [['riscv64', /no binary for linux-riscv64, only for/], [process.arch === 'x64' ? 'arm64' : 'x64', /is not installed/]]) {
    const script = `Object.defineProperty(process, 'arch', {value: '${arch}'});
      require('glc-toolchain').check('p.json').catch(error => console.log(error.message))`;
    assert.match(succeed(project, process.execPath, '--eval', script), cause);
  }
});

test('Yarn installs it with no registry, and it finds its binary and its package.json', () => {
  const folder = scratchFolder();
  // Stubs will do, since nothing here loads them.
  const resolutions = Object.fromEntries(Object.keys(manifest.dependencies).map(name => {
    const stub = scratchFolder();
    fs.writeFileSync(path.join(stub, 'package.json'), JSON.stringify({name, version: manifest.dependencies[name].slice(1)}));
    return [name, `file:${stub}`];
  }));
  resolutions[platformPackage] = `file:${tarballOf(platformPackage)}`;
  fs.writeFileSync(path.join(folder, 'package.json'), JSON.stringify({dependencies: {'glc-toolchain': `file:${tarball}`}, resolutions}));
  succeed(folder, path.join(modules, '.bin/yarn'), 'install', '--offline', '--no-default-rc', '--cache-folder', scratchFolder());
  const script = `require('glc-toolchain').check({outputShape: [], userCode: 'void main() { setOutput(1.0); }'})
    .then(({ok}) => console.log(require('glc-toolchain/package.json').version, String(ok)))`;
  assert.equal(succeed(folder, process.execPath, '--eval', script), `${manifest.version} true\n`);
  assert.equal(succeed(folder, 'node_modules/.bin/glc', '--version'), `glc ${manifest.version}\n`);
});
