//! The module around a block that is being proved.

use ferrogate_hdl::{Circuit, Direction, Port};

/// The block's module. Its instance is `dut`.
pub const BLOCK: &str = "block";

/// A module whose inputs are the block's, followed by `properties`.
///
/// Each stream `s` among the ports gets `s_word`, `s_moves` and the stream rules, which are asserted
/// if the block sends and assumed if it receives. The properties may drive inputs themselves, by
/// defining `REWIRED` as a list of connections.
pub fn verilog(circuit: &Circuit, properties: &[&str]) -> String {
    let ports = circuit.ports();
    let declare = |Port { name, width, .. }: &Port| format!("wire [{}:0] {name}", width - 1);
    let (inputs, outputs): (Vec<_>, Vec<_>) =
        ports.iter().partition(|port| port.direction == Direction::Input);
    let inputs: Vec<_> = inputs.iter().map(|port| format!("  input {}", declare(port))).collect();
    let outputs: String = outputs.iter().map(|port| format!("{};\n", declare(port))).collect();
    let streams: String = ports.iter().filter_map(|port| stream(port, ports)).collect();
    format!(
        "module proof (\n{}\n);\n{outputs}\n{streams}\n`define REWIRED\n{}\n\
         {BLOCK} dut (`REWIRED .clock_enable(1'b1), .*);\nendmodule\n",
        inputs.join(",\n"),
        properties.join("\n")
    )
}

fn stream(valid: &Port, ports: &[Port]) -> Option<String> {
    let prefix = valid.name.strip_suffix("valid")?;
    let ready = ports.iter().find(|port| port.name == format!("{prefix}ready"))?;
    let is_payload = |port: &&Port| port.name.starts_with(prefix) && ![valid, ready].contains(port);
    let payload = || ports.iter().filter(is_payload);
    let width: u32 = payload().map(|port| port.width).sum();
    let fields = payload().rev().map(|port| port.name.as_str()).collect::<Vec<_>>().join(", ");
    let (name, ours) =
        (prefix.trim_end_matches('_'), u8::from(valid.direction == Direction::Output));
    Some(format!(
        "wire [{top}:0] {name}_word = {{{fields}}};\n\
         wire {name}_moves = {prefix}valid && {prefix}ready;\n\
         stream_rules #(.WIDTH({width}), .OURS({ours})) {name} \
         (.valid({prefix}valid), .ready({prefix}ready), .word({name}_word), .*);\n",
        top = width - 1
    ))
}
