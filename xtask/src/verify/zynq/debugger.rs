//! As much of GDB's remote protocol as it takes to trap a guest's loads and stores.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

pub const PC: usize = 15;
/// QEMU answers at once, unless something is badly wrong.
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);

pub type Registers = [u32; 16];

/// Why the guest has halted.
pub enum Halt {
    Breakpoint,
    /// The next instruction accesses the watched range that starts here.
    Watchpoint(u32),
    PowerOff,
}

#[derive(Clone, Copy)]
pub enum Trap {
    Break = 1,
    Watch = 4,
}

pub struct Debugger(BufReader<UnixStream>);

impl Debugger {
    pub fn new(stream: UnixStream) -> Self {
        Self(BufReader::new(stream))
    }

    pub fn resume(&mut self) -> Result<()> {
        self.send("c")
    }

    /// Waits up to `time` for the guest to halt. It is never made to, since QEMU mishandles a
    /// watchpoint that is hit at the same moment.
    pub fn halt_within(&mut self, time: Duration) -> Result<Option<Halt>> {
        self.0.get_ref().set_read_timeout(Some(time))?;
        if self.0.fill_buf().is_err_and(|error| error.kind() != ErrorKind::ConnectionReset) {
            return Ok(None);
        }
        let reply = self.receive()?;
        Ok(Some(match reply.trim_end_matches(';').split_once("watch:") {
            Some((_, start)) => Halt::Watchpoint(u32::from_str_radix(start, 16)?),
            None if reply.starts_with("T05") => Halt::Breakpoint,
            None => Halt::PowerOff,
        }))
    }

    /// Runs the instruction that has hit this trap.
    pub fn step_over(&mut self, trap: Trap, address: u32, bytes: u32) -> Result<()> {
        self.set_trap(trap, address, bytes, false)?;
        let trapped = self.registers()?[PC];
        while self.registers()?[PC] == trapped {
            self.ask("s")?;
        }
        self.set_trap(trap, address, bytes, true)
    }

    pub fn set_trap(&mut self, trap: Trap, address: u32, bytes: u32, on: bool) -> Result<()> {
        self.order(&format!("{}{},{address:x},{bytes:x}", if on { 'Z' } else { 'z' }, trap as u8))
    }

    pub fn registers(&mut self) -> Result<Registers> {
        let bytes = decode(&self.ask("g")?)?;
        Ok(bytemuck::pod_read_unaligned(bytes.get(..size_of::<Registers>()).context("too few")?))
    }

    pub fn set_registers(&mut self, registers: Registers) -> Result<()> {
        self.order(&format!("G{}", encode(bytemuck::bytes_of(&registers))))
    }

    /// Reads the word at a virtual address.
    pub fn read(&mut self, address: u32) -> Result<u32> {
        Ok(u32::from_str_radix(&self.ask(&format!("m{address:x},4"))?, 16)?.swap_bytes())
    }

    /// What a virtual address now stands for, if anything.
    pub fn physical(&mut self, address: u32) -> Result<Option<u32>> {
        let reply = self.monitor(&format!("gva2gpa {address:#x}"))?;
        Ok(reply
            .trim()
            .strip_prefix("gpa: 0x")
            .map(|it| u32::from_str_radix(it, 16))
            .transpose()?)
    }

    /// Runs a command of QEMU's monitor, and gives what it prints.
    pub fn monitor(&mut self, command: &str) -> Result<String> {
        let (mut reply, mut printed) =
            (self.ask(&format!("qRcmd,{}", encode(command.as_bytes())))?, Vec::new());
        while reply != "OK" {
            printed.extend(decode(reply.trim_start_matches('O'))?);
            reply = self.receive()?;
        }
        Ok(String::from_utf8(printed)?)
    }

    fn order(&mut self, request: &str) -> Result<()> {
        let reply = self.ask(request)?;
        ensure!(reply == "OK", "`{request}` gave `{reply}`");
        Ok(())
    }

    fn ask(&mut self, request: &str) -> Result<String> {
        self.send(request)?;
        self.receive()
    }

    /// Acknowledges the last reply, sends `request`, and waits for that to be acknowledged.
    fn send(&mut self, request: &str) -> Result<()> {
        let checksum = request.bytes().fold(0, u8::wrapping_add);
        self.0.get_mut().write_all(format!("+${request}#{checksum:02x}").as_bytes())?;
        self.0.get_ref().set_read_timeout(Some(REPLY_TIMEOUT))?;
        Ok(self.0.skip_until(b'+').map(drop)?)
    }

    fn receive(&mut self) -> Result<String> {
        self.0.get_ref().set_read_timeout(Some(REPLY_TIMEOUT))?;
        let mut packet = Vec::new();
        self.0.skip_until(b'$')?;
        self.0.read_until(b'#', &mut packet)?;
        self.0.read_exact(&mut [0; 2]).context("QEMU has gone")?;
        packet.pop();
        Ok(String::from_utf8(packet)?)
    }
}

fn encode(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn decode(hex: &str) -> Result<Vec<u8>> {
    hex.as_bytes()
        .chunks(2)
        .map(|pair| Ok(u8::from_str_radix(str::from_utf8(pair)?, 16)?))
        .collect()
}
