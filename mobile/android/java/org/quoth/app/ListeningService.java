package org.quoth.app;

import android.app.Notification;
import android.app.NotificationChannel;
import android.app.NotificationManager;
import android.app.PendingIntent;
import android.content.Intent;
import android.os.Build;
import android.os.Bundle;
import android.os.PowerManager;
import java.util.concurrent.atomic.AtomicReference;
import org.kivy.android.PythonService;

/**
 * The foreground service that the Python listener runs in. python-for-android generates its subclass, ServiceListener.
 *
 * <p>It posts a notification of its own, because PythonService's is in a channel that is never shown.
 */
public class ListeningService extends PythonService {
    private static final String CHANNEL = "listening";

    private final AtomicReference<String> request = new AtomicReference<>();
    private PowerManager.WakeLock awake;

    @Override
    public int onStartCommand(Intent intent, int flags, int startId) {
        if (intent == null || intent.getAction() == null) {
            return super.onStartCommand(intent, flags, startId);
        }
        // The intent comes from a button of the notification. If that was tapped just as listening ended, Android has
        // started a new service with no listener in it, which must stop again.
        if (awake == null) {
            stopSelf();
        } else {
            request.set(intent.getAction());
        }
        return START_NOT_STICKY;
    }

    @Override
    protected synchronized void doStartForeground(Bundle extras) {
        if (Build.VERSION.SDK_INT >= Build.VERSION_CODES.O) {
            getSystemService(NotificationManager.class).createNotificationChannel(
                    new NotificationChannel(CHANNEL, "Listening", NotificationManager.IMPORTANCE_LOW));
        }
        awake = getSystemService(PowerManager.class).newWakeLock(PowerManager.PARTIAL_WAKE_LOCK, "quoth:listening");
        awake.setReferenceCounted(false);
        try {
            startForeground(getServiceId(), notification("Getting ready", false));
        } catch (SecurityException | IllegalStateException refused) {
            // The app left the screen, or lost its permission, just after asking for the service. The app itself
            // notices that listening did not start, and says so.
            stopSelf();
        }
    }

    /** Does nothing, so that listening goes on when the app is swiped away. The notification can stop it. */
    @Override
    public void onTaskRemoved(Intent rootIntent) {}

    /** Returns the last tapped button's command, "listen", "pause" or "stop", or null. A tap is returned only once. */
    public String takeRequest() {
        return request.getAndSet(null);
    }

    /** Updates the notification, and keeps the CPU awake unless listening is paused. */
    public synchronized void show(String title, boolean paused) {
        if (paused) {
            awake.release();
        } else {
            awake.acquire();
        }
        getSystemService(NotificationManager.class).notify(getServiceId(), notification(title, paused));
    }

    /** Builds the notification. It never holds what was said, so a locked screen may show it. */
    private Notification notification(String title, boolean paused) {
        Notification.Builder builder = Build.VERSION.SDK_INT >= Build.VERSION_CODES.O
                ? new Notification.Builder(this, CHANNEL)
                : new Notification.Builder(this);
        if (Build.VERSION.SDK_INT >= Build.VERSION_CODES.S) {
            builder.setForegroundServiceBehavior(Notification.FOREGROUND_SERVICE_IMMEDIATE);
        }
        Intent open = new Intent(this, QuothActivity.class);
        return builder.setSmallIcon(getResources().getIdentifier("listening", "drawable", getPackageName()))
                .setContentTitle(title)
                .setContentText("Only text leaves this phone.")
                .setContentIntent(PendingIntent.getActivity(this, 0, open, PendingIntent.FLAG_IMMUTABLE))
                .setVisibility(Notification.VISIBILITY_PUBLIC)
                .setOngoing(true)
                .addAction(paused ? button("Resume", "listen") : button("Pause", "pause"))
                .addAction(button("Stop", "stop"))
                .build();
    }

    private Notification.Action button(String label, String action) {
        Intent intent = new Intent(this, getClass()).setAction(action);
        PendingIntent tapped = PendingIntent.getService(this, 0, intent, PendingIntent.FLAG_IMMUTABLE);
        return new Notification.Action.Builder(null, label, tapped).build();
    }
}
