// The program that published.py publishes in each form. It prints "ready PID" and works until it is ended, or for
// the number of seconds given. Nothing is inlined, so its stacks are known:
//
//   Program.Main > Program.Round > Prices.Total > Prices.Hot
//                                > Shelf<T>.Count > Shelf<T>.Slot.Weigh > Prices.Hot      (T is string, then int)
//                                > Prices.Apply > a lambda of Round > Prices.Hot
//                                > Order_Book.Fill_Async > its MoveNext > Prices.Hot
//                                > Prices.Convert<long> > its local function Step > Prices.Hot
//                                > Prices.Format > the framework's precompiled code
//   a second thread: Program.Idle > Monitor.Wait;  a third: Program.Nap > Thread.Sleep
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Shop.Back_Office;

static class Prices
{
    [MethodImpl(NoInlining)]
    public static long Hot(long seed, int rounds)
    {
        for (int i = 0; i < rounds; i++) seed = (seed * 6364136223846793005 + i) ^ (seed >> 29); // the hot line
        return seed;
    }

    // Each caller adds one to the result, so that no call is a tail call.
    [MethodImpl(NoInlining)]
    public static long Total(long seed) => Hot(seed, 400_000) + 1;

    [MethodImpl(NoInlining)]
    public static long Apply(Func<long, long> change, long seed) => change(seed) + 1;

    [MethodImpl(NoInlining)]
    public static long Convert<T>(T value, long seed)
    {
        return Step(seed) + 1;

        [MethodImpl(NoInlining)]
        static long Step(long from) => Hot(from, 100_001) + 1;
    }

    [MethodImpl(NoInlining)]
    public static long Format(long seed)
    {
        for (int i = 0; i < 1000; i++) seed += (long)double.Parse((i * 1.37).ToString("F3"));
        return seed;
    }
}

class Shelf<T>
{
    public class Slot
    {
        [MethodImpl(NoInlining)]
        public long Weigh(long seed) => Prices.Hot(seed, 100_002) + 1;
    }

    readonly Slot slot = new();

    [MethodImpl(NoInlining)]
    public long Count(long seed) => slot.Weigh(seed) + 1;
}

static class Order_Book
{
    [MethodImpl(NoInlining)]
    public static async Task<long> Fill_Async(long seed)
    {
        await Task.CompletedTask;
        return Prices.Hot(seed, 100_003) + 1;
    }
}

static class Program
{
    static readonly object Gate = new();

    [MethodImpl(NoInlining)]
    static void Idle()
    {
        lock (Gate)
            while (true) Monitor.Wait(Gate, 100);
    }

    [MethodImpl(NoInlining)]
    static void Nap()
    {
        while (true) Thread.Sleep(100);
    }

    [MethodImpl(NoInlining)]
    static long Round(long seed)
    {
        seed = Prices.Total(seed);
        seed = new Shelf<string>().Count(seed);
        seed = new Shelf<int>().Count(seed);
        seed = Prices.Apply([MethodImpl(NoInlining)] static (from) => Prices.Hot(from, 100_004) + 1, seed);
        seed = Order_Book.Fill_Async(seed).Result;
        seed = Prices.Convert(1L, seed);
        return Prices.Format(seed) + 1;
    }

    static int Main(string[] arguments)
    {
        double seconds = arguments.Length > 0 ? double.Parse(arguments[0]) : 300;
        new Thread(Idle) { IsBackground = true }.Start();
        new Thread(Nap) { IsBackground = true }.Start();
        long seed = Round(1);
        Console.WriteLine($"ready {Environment.ProcessId}");
        for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < seconds;) seed = Round(seed);
        return seed == 42 ? 1 : 0;
    }
}
