# Builds ferrogate.bit from the files beside this script:
#     vivado -mode batch -source build.tcl
cd [file dirname [file normalize [info script]]]
file delete ferrogate.bit ferrogate.bin

read_verilog {ferrogate_core.v ferrogate_top.v}
read_xdc zedboard.xdc
synth_design -top ferrogate_top -part @PART@
opt_design
place_design
phys_opt_design
route_design

report_utilization -file utilization.rpt
report_timing_summary -file timing.rpt
report_drc -file drc.rpt

# A design that misses timing computes wrong results or hangs the bus, so it gets no bitstream.
set report [check_timing -override_defaults no_clock -return_string]
set counts [regexp -all -inline {[0-9]+(?= register/latch pins? with no clock)} $report]
if {[lsort -unique $counts] ne "0"} {
    error "ERROR: some registers have no clock; see timing.rpt"
}
foreach check {setup hold} {
    set slack [get_property SLACK [get_timing_paths -$check -max_paths 1]]
    if {$slack eq "" || $slack < 0} {
        error "ERROR: the worst $check slack is $slack ns; see timing.rpt, or lower clock_mhz"
    }
}

# The design's hash goes in the file's header, where `ferrogate load` checks it.
set_property BITSTREAM.CONFIG.USERID @HASH@ [current_design]
write_bitstream -force ferrogate.bit
