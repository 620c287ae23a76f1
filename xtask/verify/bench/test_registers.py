"""GP0 accesses that our own driver never makes."""

import struct

import cocotb
import pytest
from cocotb.handle import HierarchyObject
from cocotb.types import Logic
from cocotbext.axi import AxiBurstType, AxiResp

from exported import COMMAND_BITS, DESIGN_HASH, UNITS
from zynq import PAGE, Zynq

UNIT = UNITS[0]
ENABLE = UNIT.register("InterruptEnable")
UNMAPPED = UNITS[-1].base_address + PAGE

test = cocotb.test(timeout_time=20, timeout_unit="us")


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


@test
async def read_bursts_step_as_their_type_says(dut: HierarchyObject) -> None:
    zynq = await Zynq.start(dut)
    first = [await zynq.read(UNIT.base_address + 4 * index) for index in range(4)]
    assert await zynq.read(UNIT.register("DesignHash")) == DESIGN_HASH
    assert len(set(first)) >= 3, "the order of the beats would not show"
    for burst, start, order in [
        (AxiBurstType.INCR, 0, [0, 1, 2, 3]),
        (AxiBurstType.FIXED, 1, [1, 1, 1]),
        (AxiBurstType.WRAP, 2, [2, 3, 0, 1]),
        (AxiBurstType.WRAP, 1, [1, 0]),
    ]:
        answer = await zynq.cpu.read(UNIT.base_address + 4 * start, 4 * len(order), burst=burst)
        assert (answer.resp, answer.data) == (AxiResp.OKAY, words(*(first[i] for i in order)))


@test
async def write_bursts_step_as_their_type_says(dut: HierarchyObject) -> None:
    zynq = await Zynq.start(dut)
    # In each burst, only the last beat that is meant for the register sets its bit.
    for burst, address, beats in [
        (AxiBurstType.INCR, ENABLE - 4, [0, 1, 0]),
        (AxiBurstType.FIXED, ENABLE, [0, 0, 1]),
        (AxiBurstType.WRAP, ENABLE + 4, [0, 1]),
    ]:
        await zynq.write(ENABLE, 0)
        assert (await zynq.cpu.write(address, words(*beats), burst=burst)).resp == AxiResp.OKAY
        assert await zynq.read(ENABLE) == 1


@test
async def narrow_writes_are_refused(dut: HierarchyObject) -> None:
    zynq = await Zynq.start(dut)
    for data, size in [(b"\x01", 0), (b"\x01\x00", 1), (b"\x01\x00\x00", 2), (words(1), 0)]:
        assert (await zynq.cpu.write(ENABLE, data, size=size)).resp == AxiResp.SLVERR
        assert await zynq.read(ENABLE) == 0
    start = bytes([1 << COMMAND_BITS["Start"]])
    assert (await zynq.cpu.write(UNIT.register("Command"), start)).resp == AxiResp.SLVERR
    assert await zynq.read(UNIT.register("Status")) == 0


@test
async def unmapped_pages_answer_with_an_error(dut: HierarchyObject) -> None:
    zynq = await Zynq.start(dut)
    for beats in (1, 16):
        assert (await zynq.cpu.read(UNMAPPED, 4 * beats)).resp == AxiResp.DECERR
        assert (await zynq.cpu.write(UNMAPPED, words(*[1] * beats))).resp == AxiResp.DECERR
    await zynq.write(ENABLE, 1)
    assert await zynq.read(ENABLE) == 1


@test
async def an_unknown_output_is_noticed(dut: HierarchyObject) -> None:
    zynq = await Zynq.start(dut, watched=False)
    zynq.dut.aresetn.value = Logic("X")
    with pytest.raises(AssertionError, match="is unknown"):
        await zynq.watch_outputs()
