// Times its own parts with its threads' CPU clocks, so that a profile can be held to the truth. For Linux.
//
// `Timed SECONDS` works until the main thread has used that much CPU time, and prints the truth as one line of JSON.
// Without an argument it prints "ready", and then does the same for each number that it reads.
using System;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using System.IO.Compression;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Timed
{
    // Compiled once, so that the code is the same from the first round on.
    const MethodImplOptions Own = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;
    const int ThreadClock = 3, Depth = 150;

    static readonly byte[] Text = new byte[96 * 1024];
    static readonly int[] SleeperClocks = new int[20];
    static ulong sink = 1;

    [StructLayout(LayoutKind.Sequential)]
    struct TimeSpec
    {
        public long Seconds, Nanoseconds;
    }

    [DllImport("libc")] static extern int clock_gettime(int clock, out TimeSpec time);
    [DllImport("libc")] static extern IntPtr pthread_self();
    [DllImport("libc")] static extern int pthread_getcpuclockid(IntPtr thread, out int clock);

    static void Main(string[] arguments)
    {
        var random = new Random(1);
        for (int i = 0; i < Text.Length; i++)
            Text[i] = (byte)('a' + random.Next(12));
        var started = new CountdownEvent(SleeperClocks.Length);
        for (int i = 0; i < SleeperClocks.Length; i++)
        {
            int index = i;
            new Thread(() => Sleeper(index, started)) { Name = $"Sleeper {i}", IsBackground = true }.Start();
        }
        started.Wait();
        if (arguments.Length > 0)
        {
            Console.WriteLine(Work(double.Parse(arguments[0], CultureInfo.InvariantCulture)));
            return;
        }
        Work(0);
        Console.WriteLine("ready");
        while (Console.ReadLine() is string line)
            Console.WriteLine(Work(double.Parse(line, CultureInfo.InvariantCulture)));
    }

    [MethodImpl(Own)]
    static string Work(double seconds)
    {
        long leaf = 0, loop = 0, compress = 0, recursion = 0, naps = 0, napsWall = 0, rounds = 0;
        long sleepers = SleepersTime(), wallStart = Wall(), start = Cpu(ThreadClock), last = start;
        do
        {
            CallLeaf();
            leaf += Lap(ref last);
            TightLoop();
            loop += Lap(ref last);
            Compress();
            compress += Lap(ref last);
            sink += Recurse(Depth);
            recursion += Lap(ref last);
            long before = Wall();
            Nap();
            napsWall += Wall() - before;
            naps += Lap(ref last);
            rounds++;
        } while (last - start < seconds * 1e9);
        long wall = Wall() - wallStart;
        sleepers = SleepersTime() - sleepers;
        return $"{{\"cpu\": {{\"leaf\": {leaf}, \"loop\": {loop}, \"compress\": {compress}, \"recursion\": {recursion}, "
            + $"\"naps\": {naps}, \"sleepers\": {sleepers}}}, \"naps_wall\": {napsWall}, \"wall\": {wall}, \"rounds\": {rounds}}}";
    }

    [MethodImpl(Own)]
    static void CallLeaf()
    {
        ulong x = sink;
        for (int i = 0; i < 300_000; i++)
            x = Leaf(x);
        sink = x;
    }

    // Without a loop or a call it has no safepoint, and with under 100 bytes of IL it gets no frame.
    [MethodImpl(Own)]
    static ulong Leaf(ulong x) => Mix(Mix(Mix(Mix(Mix(x))))) + 1;

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static ulong Mix(ulong x)
    {
        const ulong Odd = 0x9E3779B97F4A7C15;
        x = (x ^ x >> 31) * Odd;
        x = (x ^ x >> 29) * Odd;
        x = (x ^ x >> 27) * Odd;
        return (x ^ x >> 25) * Odd;
    }

    [MethodImpl(Own)]
    static void TightLoop()
    {
        ulong x = sink;
        for (int i = 0; i < 3_000_000; i++)
            x = (x ^ x >> 31) * 6364136223846793005 + 1;
        sink = x;
    }

    [MethodImpl(Own)]
    static void Compress()
    {
        using var deflater = new DeflateStream(Stream.Null, CompressionLevel.Optimal);
        deflater.Write(Text, 0, Text.Length);
    }

    [MethodImpl(Own)]
    static ulong Recurse(int depth) => depth == 0 ? Bottom() : Recurse(depth - 1) * 3 + 1;

    [MethodImpl(Own)]
    static ulong Bottom()
    {
        ulong x = sink;
        for (int i = 0; i < 1_500_000; i++)
            x = (x ^ x >> 29) * 6364136223846793005 + 1;
        return x;
    }

    [MethodImpl(Own)]
    static void Nap()
    {
        Thread.Sleep(5);
        sink++;
    }

    [MethodImpl(Own)]
    static void Sleeper(int index, CountdownEvent started)
    {
        pthread_getcpuclockid(pthread_self(), out SleeperClocks[index]);
        started.Signal();
        while (true)
            Thread.Sleep(Timeout.Infinite);
    }

    static long SleepersTime()
    {
        long sum = 0;
        foreach (int clock in SleeperClocks)
            sum += Cpu(clock);
        return sum;
    }

    static long Lap(ref long last)
    {
        long before = last;
        last = Cpu(ThreadClock);
        return last - before;
    }

    static long Cpu(int clock)
    {
        clock_gettime(clock, out TimeSpec time);
        return time.Seconds * 1_000_000_000 + time.Nanoseconds;
    }

    static long Wall() => (long)(Stopwatch.GetTimestamp() * (1e9 / Stopwatch.Frequency));
}
