//! Vertex shaders, their triangles, and the varyings between the stages.

use serde_json::{Value, json};

use crate::canvas::{picture, shader};
use crate::support::{Folder, HAS_MESA};

/// `varyings` is written with `VARYING` for `in` and `out`. The attribute `position` goes straight to `gl_Position`.
fn mesh(varyings: &str, vertex: &str, fragment: &str, mut more: Value) -> Folder {
    let outputs = varyings.replace("VARYING", "out");
    more["vertexCode"] =
        format!("#version 300 es\nin vec4 position;\n{outputs}\nvoid main() {{ gl_Position = position; {vertex} }}")
            .into();
    Folder::with(shader(&varyings.replace("VARYING", "in"), fragment, more))
}

#[test]
fn with_no_attributes_one_triangle_covers_the_picture() {
    let folder = Folder::new();
    let vertex = "attribute vec2 corner, texCoord; uniform float gain; varying vec4 both;
        void main() { both = vec4(gain * corner, texCoord); gl_Position = vec4(corner, 0, 1); }";
    folder.write("a.vert", vertex).write("a.frag", "varying highp vec4 both; void main() { gl_FragColor = both; }");
    let wanted = picture([4, 2], |x, y| [3.0 * (x / 2.0 - 1.0), 3.0 * (y - 1.0), x / 4.0, y / 2.0]);
    let run = "a.frag --vertex a.vert --size 4x2 --output-format rgba32f -u gain=3";
    folder.assert_draws(run, &wanted, 1e-5);
    assert_eq!(
        folder.glc(&format!("run {run} --gpu llvmpipe")).expect(0).last_line().contains(", on llvmpipe"),
        HAS_MESA
    );
    assert_eq!(folder.error("run a.vert", 2)["code"], "usage");
}

#[test]
fn varyings_are_perspective_correct() {
    let w = [1.0, 2.0, 4.0];
    let positions = [[-w[0], -w[0], 0.0, w[0]], [3.0 * w[1], -w[1], 0.0, w[1]], [-w[2], 3.0 * w[2], 0.0, w[2]]];
    let more = json!({"size": [4, 4], "attributes": {"position": positions}});
    let vertex = "share = vec3(equal(ivec3(gl_VertexID), ivec3(0, 1, 2)));";
    let wanted = picture([4, 4], |x, y| {
        let over_w = [(1.0 - (x + y) / 8.0) / w[0], x / 8.0 / w[1], y / 8.0 / w[2]];
        let sum: f64 = over_w.iter().sum();
        [over_w[0] / sum, over_w[1] / sum, over_w[2] / sum, sum]
    });
    let folder = mesh("VARYING vec3 share;", vertex, "color = vec4(share, gl_FragCoord.w);", more);
    folder.assert_draws("p.json", &wanted, 1e-5);
}

#[test]
fn the_later_triangle_wins_and_a_flat_varying_is_its_last_corners() {
    // The first is nearer and covers all. The second is clockwise, and covers the lower left.
    let positions =
        json!([[-1, -1, -0.5], [3, -1, -0.5], [-1, 3, -0.5], [-1, -1, 0.5], [-1, 0.25, 0.5], [0.25, -1, 0.5]]);
    let more = json!({"size": [4, 4], "attributes": {"position": positions}});
    let fragment = "color = vec4(corner, gl_FrontFacing, gl_FragCoord.z, 0.5);";
    let wanted = picture([4, 4], |x, y| if x + y < 2.5 { [5.0, 0.0, 0.75, 0.5] } else { [2.0, 1.0, 0.25, 0.5] });
    mesh("flat VARYING int corner;", "corner = gl_VertexID;", fragment, more).assert_draws("p.json", &wanted, 1e-6);
}

#[test]
fn indexed_triangles_leave_no_gap_between_them_and_nothing_around_them() {
    let positions = json!([[-0.5, -0.5], [0.5, -0.5], [-0.5, 0.5], [0.5, 0.5]]);
    let more = json!({"size": [8, 8], "attributes": {"position": positions}, "indices": [0, 1, 2, 2, 1, 3]});
    let is_inside = |along: f64| (2.0..6.0).contains(&along);
    let wanted = picture([8, 8], |x, y| [f64::from(is_inside(x) && is_inside(y)); 4]);
    mesh("", "", "color = vec4(1);", more).assert_draws("p.json", &wanted, 0.0);
}

#[test]
fn what_lies_beyond_the_far_plane_is_clipped() {
    let more = json!({"size": [4, 1], "attributes": {"position": [[-1, -1, 0], [3, -1, 4], [-1, 3, 0]]}});
    let wanted = picture([4, 1], |x, _| [f64::from(x < 2.0); 4]);
    mesh("", "", "color = vec4(1);", more).assert_draws("p.json", &wanted, 0.0);
}

#[test]
fn a_vertex_shader_samples_and_shares_uniforms() {
    let varyings = "uniform highp sampler2D heights; uniform float gain; VARYING float height;";
    let more = json!({"inputs": {"heights": [[2, 6]]}, "uniforms": {"gain": 3}});
    let folder = mesh(varyings, "height = gain * texture(heights, vec2(0.5)).r;", "color = vec4(height + gain);", more);
    folder.assert_draws("p.json -A unused-uniform", &[15.0; 4], 1e-5);
}

#[test]
fn a_mesh_that_is_not_whole_is_refused() {
    let three = json!([[0, 0], [1, 0], [0, 1]]);
    for (more, code) in [
        (json!({"attributes": {"position": [[0, 0], [1, 0]]}}), "shape-mismatch"),
        (json!({"attributes": {"position": three, "weight": [1, 2]}}), "shape-mismatch"),
        (json!({"attributes": {"position": three}, "indices": [0, 1, 3]}), "invalid-value"),
        (json!({"attributes": {"positoin": three}}), "unknown-name"),
    ] {
        assert_eq!(mesh("", "", "color = vec4(1);", more.clone()).error("check p.json", 1)["code"], code, "{more}");
    }
}

#[test]
fn thousands_of_thin_triangles_obey_the_timeout() {
    // Each runs from corner to corner, so it spans every tile and covers next to nothing.
    let (positions, indices) = (json!([[-1, -1], [1, 1], [1, 0.9999]]), [0, 1, 2].repeat(20_000));
    let more = json!({"size": [2048, 2048], "outputFormat": "rgba8", "attributes": {"position": positions}, "indices": indices});
    let folder = mesh("", "", "color = vec4(1);", more);
    assert_eq!(folder.error("run p.json --gpu reference --timeout 0.2 -o a.png", 3)["code"], "timeout");
}
