//! Registers and both kinds of memory.

use std::time::Duration;

use ferrogate_driver::{Bus, Driver, Error};
use ferrogate_spec::registers::{BASE_ADDRESS, DMA_MEMORY, Register, Status, UNIT_SPAN};

use crate::tree::MEMORY_BYTES;
use crate::*;

#[test]
fn registers_reach_their_unit_and_other_addresses_reach_nothing() {
    let tree = board();
    let mut bus = open(&tree);
    bus.write(BASE_ADDRESS + UNIT_SPAN + 0x80, 7).unwrap();
    assert_eq!(tree.peek("dev/uio2", 0x80), 7);
    tree.poke("dev/uio3", 0xFFC, 9);
    assert_eq!(bus.read(BASE_ADDRESS + 3 * UNIT_SPAN - 4).unwrap(), 9);
    for address in [0, BASE_ADDRESS - 4, BASE_ADDRESS + 2, BASE_ADDRESS + 3 * UNIT_SPAN] {
        assert!(bus.read(address).is_err() && bus.write(address, 0).is_err());
    }
}

#[test]
fn a_spin_sees_only_the_lines_that_it_waits_for() {
    let tree = board();
    let mut bus = open(&tree);
    tree.poke("dev/uio2", Register::Status as u32, 1 << Status::InterruptPending as u32);
    assert_eq!(bus.wait(0b111, Duration::MAX).unwrap(), 0b010);
    assert_eq!(bus.wait(0b101, Duration::ZERO).unwrap(), 0);
    assert_eq!(bus.wait(0, Duration::from_millis(1)).unwrap(), 0);
}

#[test]
fn reserved_memory_is_touched_only_by_syncs_and_only_in_their_range() {
    let (tree, start) = (board(), DMA_MEMORY.start);
    let mut bus = open(&tree);
    assert_eq!(bus.dma_range(), start..start + MEMORY_BYTES);
    bus.memory(start..start + 128).fill(5);
    bus.sync_for_device(start + 32..start + 64).unwrap();
    assert_eq!([28, 32, 60, 64].map(|offset| tree.peek("dev/uio0", offset)), [0, 5, 5, 0]);

    tree.poke("dev/uio0", 92, 8);
    bus.sync_for_cpu(start + 64..start + 96).unwrap();
    assert_eq!(bus.memory(start + 60..start + 100), [5, 0, 0, 0, 0, 0, 0, 0, 8, 5]);
}

#[test]
fn u_dma_buf_is_preferred_and_is_told_each_range() {
    let tree = board();
    let attribute = |name| format!("sys/class/u-dma-buf/ferrogate/{name}");
    tree.write(&attribute("phys_addr"), "0x10100000\n");
    tree.write(&attribute("size"), "8192\n");
    tree.write(&attribute("sync_for_cpu"), "");
    tree.write(&attribute("sync_for_device"), "");
    tree.write("dev/ferrogate", [0; 8192]);

    let mut bus = open(&tree);
    assert_eq!(tree.text(&attribute("sync_for_device")), "0x0000000000002005");
    assert_eq!(bus.dma_range(), 0x1010_0000..0x1010_2000);
    bus.memory(0x1010_1FFC..0x1010_2000)[0] = 3;
    assert_eq!(tree.peek("dev/ferrogate", 0x1FFC), 3);
    bus.sync_for_device(0x1010_0080..0x1010_1080).unwrap();
    bus.sync_for_cpu(0x1010_0000..0x1010_0020).unwrap();
    assert_eq!(tree.text(&attribute("sync_for_device")), "0x0000008000001005");
    assert_eq!(tree.text(&attribute("sync_for_cpu")), "0x0000000000000029");
}

#[test]
fn the_driver_opens_unless_a_unit_does_not_stop() {
    let tree = board();
    assert_eq!(Driver::open(open(&tree), &design()).unwrap().room(), MEMORY_BYTES as usize);
    tree.poke("dev/uio3", Register::Status as u32, 1 << Status::Busy as u32);
    let refusal = Driver::open(open(&tree), &design()).err();
    assert!(matches!(refusal, Some(Error::Stuck { unit }) if unit == "matmul1"));
}
