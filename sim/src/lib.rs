//! Compiled cycle simulator with a model of the Zynq around it.
