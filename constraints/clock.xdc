# The fabric clock. No IP core constrains a bare PS7, so it is created here.
create_clock -name fclk0 -period @PERIOD_NS@ [get_pins {ps7/FCLKCLK[0]}]
set_input_jitter fclk0 0.3

# The reset is asynchronous; the core synchronises it.
set_false_path -through [get_pins {ps7/FCLKRESETN[0]}]
