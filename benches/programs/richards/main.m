// Martin Richards's simulation of an operating system's task scheduler.
#import "../support/program.h"
#import "Tasks.h"

static Task *addPackets(Task *task, int count, PacketKind kind, TaskID address) {
  for (int index = 0; index < count; index++)
    [task.inbox enqueuePacket:[Packet packetWithKind:kind address:address]];
  return task;
}

int main(int argc, char **argv) {
  long size = parse_size(argc, argv, 12), sendCount = 0, holdCount = 0;
  for (long iteration = 0; iteration < size; iteration++) {
    @autoreleasepool {
      Scheduler *scheduler = [Scheduler new];
      IdleTask *idle = [IdleTask taskWithIdentifier:TaskIdle];
      idle.remainingCount = 10000;
      [scheduler addTask:idle];
      [scheduler addTask:addPackets([WorkerTask taskWithIdentifier:TaskWorker], 2, PacketKindWork, TaskWorker)];
      [scheduler addTask:addPackets([HandlerTask taskWithIdentifier:TaskHandlerA], 3, PacketKindDevice, TaskDeviceA)];
      [scheduler addTask:addPackets([HandlerTask taskWithIdentifier:TaskHandlerB], 3, PacketKindDevice, TaskDeviceB)];
      [scheduler addTask:[DeviceTask taskWithIdentifier:TaskDeviceA]];
      [scheduler addTask:[DeviceTask taskWithIdentifier:TaskDeviceB]];
      [scheduler runTasks];
      // The published counts for 10,000 idle steps.
      CHECK(scheduler.sendCount == 23246 && scheduler.holdCount == 9297);
      sendCount += scheduler.sendCount;
      holdCount += scheduler.holdCount;
    }
  }
  printf("packets sent: %ld\ntasks held: %ld\n", sendCount, holdCount);
}
