// Obeys a command on each line of its input, and answers with the runtime's own figures.
using System;
using System.Collections.Generic;
using System.Threading;

class Pauses
{
    static readonly List<object[]> Kept = new();

    static void Main()
    {
        while (Console.ReadLine() is string command)
        {
            if (command == "collect")
                Collect();
            if (command == "wait")
                Wait();
            long pausedNs = GC.GetTotalPauseDuration().Ticks * 100;
            Console.WriteLine($"{GC.CollectionCount(0)} {GC.CollectionCount(2)} {pausedNs}");
        }
    }

    // Collects each generation, the oldest also in the background.
    static void Collect()
    {
        for (int round = 0; round < 12; round++)
        {
            var objects = new object[200_000];
            for (int i = 0; i < objects.Length; i++)
                objects[i] = new int[4];
            Kept.Add(objects);
            GC.Collect(round % 3, GCCollectionMode.Forced, blocking: round % 6 != 2);
        }
    }

    static void Wait()
    {
        var gate = new object();
        var waiter = new Thread(() =>
        {
            lock (gate) { }
            new ManualResetEvent(false).WaitOne(1);
            Thread.Sleep(Timeout.Infinite);
        }) { Name = "Order queue", IsBackground = true };
        lock (gate)
        {
            long before = Monitor.LockContentionCount;
            waiter.Start();
            while (Monitor.LockContentionCount == before)
                Thread.Sleep(1);
        }
        new ManualResetEvent(false).WaitOne(1);
    }
}
