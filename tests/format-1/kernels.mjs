class Scale {
  constructor(shape, factor) {
    this.variableNames = ['x'];
    this.outputShape = shape;
    this.userCode = `void main() { setOutput(float(${factor}) * getXAtOutCoords()); }`;
  }
}
export default [[5], [2, 3], [2, 1, 3]].map(shape =>
  Object.assign(new Scale(shape, 2), {inputs: {x: {fill: 3}}, expected: {fill: 6}}));
