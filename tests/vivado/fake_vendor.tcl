# Stands in for Vivado and Vitis HLS: runs FINN's script with the vendor's commands stubbed.
#
# It fails if the script names a file, a folder, a module or a board that does not exist. Every
# command goes to $FAKE_RECORD/<project>.calls, and every source to $FAKE_RECORD/files. The
# products are placeholders, and the reports come from $FAKE_REPORTS. $FAKE_FAULT is Tcl that a
# test runs before the script, to make the tool misbehave.

set script [lindex $argv end]
set calls [open $env(FAKE_RECORD)/[file tail [pwd]].calls w]
fconfigure $calls -buffering line
set verilog ""
set board_folders {}

proc record {args} { puts $::calls [join $args \t] }
proc unknown {args} { record {*}$args }
proc refuse {why} { puts "ERROR: \[Fake 1-1\] $why"; exit 1 }
proc need {path} { if {![file exists $path]} { refuse "$path does not exist" } }
proc option {words name} { lindex $words [lsearch -exact $words $name]+1 }
proc slurp {path} { set file [open $path]; set text [read $file]; close $file; return $text }
proc write {path text} {
    file mkdir [file dirname $path]
    set file [open $path w]; puts $file $text; close $file
}

proc get_bd_intf_pins {args} { if {[llength $args] == 1} { string trimleft [lindex $args 0] / } }
proc get_property {name args} { if {$name eq "CONFIG.ADDR_WIDTH"} { return 6 } }
proc create_project {name args} { set ::project $name }
proc open_project {name} { set ::project $name }
proc create_bd_design {name} { set ::block $name }
proc set_param {name value} { if {$name eq "board.repoPaths"} { set ::board_folders $value } }

proc set_property {name args} {
    record set_property $name {*}$args
    if {$name eq "ip_repo_paths"} { foreach path [lindex $args 0] { need $path } }
    if {$name eq "board_part"} {
        set board [lindex [split [lindex $args 0] :] 1]
        if {$board ne "zcu104" && [glob -nocomplain $::board_folders/$board/*/board.xml] eq ""} {
            refuse "no board files for $board"
        }
    }
}

proc add_files {args} {
    if {[lindex $args 1] eq "-cflags"} { return [add_hls_source [lindex $args 0] [lindex $args 2]] }
    set path [lindex $args end]
    need $path
    set text [slurp $path]
    append ::verilog $text
    file copy -force $path $::env(FAKE_RECORD)/files
    foreach {_ start} [regexp -all -inline {"([\w./-]*/[\w.]+)"} $text] {
        if {[file pathtype $start] ne "absolute"} { refuse "Vivado would not find $start" }
        set kept $::env(FAKE_RECORD)/files/[file tail [file dirname $start]]
        file mkdir $kept
        file copy -force {*}[glob $start*] $kept
    }
}

proc add_hls_source {path flags} {
    foreach {_ header} [regexp -all -inline {#include "(.*?)"} [slurp $path]] {
        set found 0
        foreach flag $flags { incr found [file exists [string range $flag 2 end]/$header] }
        if {!$found} { refuse "$header is in no include folder" }
    }
}

proc create_bd_cell {args} {
    record create_bd_cell {*}$args
    if {"-reference" in $args && ![regexp "module\\s+[option $args -reference]\\M" $::verilog]} {
        refuse "no file defines [option $args -reference]"
    }
}

proc export_design {args} { file mkdir $::project/sol1/impl/ip }
proc make_wrapper {args} {
    write $::project.srcs/sources_1/bd/$::block/hdl/${::block}_wrapper.v "// placeholder"
}
namespace eval ipx {
    proc package_project {args} { write [option $args -root_dir]/component.xml "<component/>" }
}
proc launch_runs {args} {
    set run $::project.runs/impl_1
    write $run/top_wrapper.bit "placeholder bitstream"
    write $::project.gen/sources_1/bd/top/hw_handoff/top.hwh "placeholder handoff"
    file copy $::env(FAKE_REPORTS)/timing.rpt $run/top_wrapper_timing_summary_routed.rpt
    file copy $::env(FAKE_REPORTS)/power.rpt $run/top_wrapper_power_routed.rpt
}
proc report_utilization {args} {
    file copy $::env(FAKE_REPORTS)/utilisation.xml [option $args -file]
}

if {[info exists env(FAKE_FAULT)]} { eval $env(FAKE_FAULT) }
source $script
