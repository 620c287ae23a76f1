# Builds ferrogate.bit from the files beside this script:
#     vivado -mode batch -source build.tcl
cd [file dirname [file normalize [info script]]]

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
foreach register [all_registers -clock_pins] {
    if {[llength [get_clocks -quiet -of_objects $register]] == 0} {
        error "no clock reaches $register; see timing.rpt"
    }
}
foreach check {setup hold} {
    set slack [get_property SLACK [get_timing_paths -$check -max_paths 1]]
    if {$slack eq "" || $slack < 0} {
        error "the worst $check slack is $slack ns; see timing.rpt, or lower clock_mhz in the design"
    }
}

write_bitstream -force ferrogate.bit
