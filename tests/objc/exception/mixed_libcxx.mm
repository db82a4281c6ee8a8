// test: libc++
// test: with parts/cxx_frames.cc
// test: with parts/objc_frames.m
// test: flags -std=c++17
#include "mixed.mm"
