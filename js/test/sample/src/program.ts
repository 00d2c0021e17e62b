import type {GPGPUProgram} from '@tensorflow/tfjs-backend-webgl';

/** The greatest value of each row, times a factor. */
export class RowMaxProgram implements GPGPUProgram {
  variableNames = ['x'];
  packedInputs = true;
  packedOutput = true;
  customUniforms = [{name: 'factor', type: 'float' as const}];
  outputShape: number[];
  userCode: string;

  constructor([rows, columns]: number[]) {
    this.outputShape = [rows];
    this.userCode = `
      void main() {
        int row = getOutputCoords();
        vec2 best = getX(row, 0).xz;
        for (int column = 0; column < ${columns}; column += 2) {
          vec4 block = getX(row, column);
          best = max(best, block.xz);
          if (column + 1 < ${columns}) best = max(best, block.yw);
        }
        setOutput(vec4(factor * best, 0.0, 0.0));
      }`;
  }
}
