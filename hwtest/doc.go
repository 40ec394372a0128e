// Package hwtest is proof against what the project did not write. Its own tests check the project from outside:
// its layout, and its documented API. The packages below it are the stand-in console, the scenarios and their runner.
package hwtest
