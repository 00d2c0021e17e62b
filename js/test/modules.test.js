// TypeScript modules as programs. The other tests of modules, which need no package, are in tests/suite.
import assert from 'node:assert/strict';
import {spawnSync} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {test} from 'node:test';
import {root, scratchFolder} from './support.js';

const KERNEL = `export enum Op { Double = 2, Triple }
export class Scale {
  variableNames = ['x'];
  userCode: string;
  constructor(public outputShape: number[], private op: Op) {
    this.userCode = \`
      void main() {
        setOutput(float(\${this.op}) * getXAtOutCoords());
      }\`;
  }
}`;

const ENTRY = `import {Op, Scale} from './lib/scale';
export default Object.assign(new Scale([2, 3], Op.Triple), {
  inputs: {x: {random: {seed: 1}}},
  reference: ({x}) => x.data.map(value => 3 * value),
});`;

function glc(files, env, ...args) {
  const cwd = scratchFolder();
  fs.mkdirSync(path.join(cwd, 'lib'));
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(cwd, name), text);
  const ran = spawnSync(process.env.GLC_BINARY, [...args, '--format=json'], {cwd, encoding: 'utf8', env: {...process.env, NODE_PATH: '', ...env}});
  const lines = `${ran.stdout}${ran.stderr}`.trim().split('\n').map(line => JSON.parse(line));
  return {status: ran.status, errors: lines.filter(({severity}) => severity === 'error'), last: lines.at(-1)};
}

const withLoader = {NODE_PATH: path.join(root, 'js/node_modules')};

for (const [type, entry] of [['module', 'k.ts'], ['commonjs', 'k.ts'], ['commonjs', 'k.mjs']]) {
  test(`${entry} loads enums, parameter properties and imports with no extension, in a ${type} package`, () => {
    const files = {'package.json': JSON.stringify({type}), [entry]: ENTRY, 'lib/scale.ts': KERNEL};
    assert.deepEqual(glc(files, withLoader, 'test', entry).last, {passed: 1, failed: 0, blessed: 0});

    const [typo] = glc({...files, 'lib/scale.ts': KERNEL.replace('getX', 'getY')}, withLoader, 'check', entry).errors;
    assert.deepEqual([typo.file, typo.line], ['lib/scale.ts', 8]);
  });
}

test('what a TypeScript file throws is on its own line', () => {
  const files = {'k.ts': ENTRY, 'lib/scale.ts': `${KERNEL}\nthrow new Error('no');`};
  const [{code, file, line}] = glc(files, withLoader, 'check', 'k.ts').errors;
  assert.deepEqual([code, file, line], ['module-failed', 'lib/scale.ts', 12]);
});

test('with no loader, the error says what to install', () => {
  const {status, errors} = glc({'k.ts': ENTRY, 'lib/scale.ts': KERNEL}, {}, 'check', 'k.ts');
  assert.equal(status, 1);
  assert.match(errors[0].help.join(), /npm install --save-dev tsx/);
});
